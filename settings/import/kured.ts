import { formatDuration, SECOND } from '../../policy/duration.js';
import { formatSelector, parseSelector } from '../../policy/selector.js';
import { regexp } from '../schema/notation.js';
import type { Parsed } from '../yaml-value.js';
import type { Imported } from './import.js';
import { KuredFlags } from './kured-flags.js';
import { findKured, type KuredManifest, nodeSelectorOf, pathOnHost } from './kured-manifest.js';
import { windowsOf } from './kured-windows.js';

/** SIGRTMIN+5, on which systemd reboots. */
const REBOOT_SIGNAL = 39;
const BALANCER_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';
const OPPOSITES = { In: 'NotIn', NotIn: 'In', Exists: 'DoesNotExist', DoesNotExist: 'Exists' } as const;

/** What to do in place of flags that have no equivalent. The first match counts. */
const ADVICE: [RegExp, string][] = [
  [/^force-reboot$/, 'A node that is not empty is never rebooted.'],
  [/^lock-ttl$/, 'A node that is down keeps its slot until it is back or its entry is cancelled.'],
  [/^(ds-name|ds-namespace|lock-annotation|node-id)$/, 'The queue takes the place of the lock.'],
  [/^drain-delay$/, 'hooks.beforeDrain can wait.'],
  [/^reboot-delay$/, 'hooks.beforeReboot can wait.'],
  [/^notify-url$/, "notify posts JSON to a plain webhook URL, and does not take shoutrrr's URLs."],
  [/^(message-template-|slack-)/, 'Messages have a fixed form.'],
  [/^annotate-nodes$/, 'Each step is recorded as an Event on the node.'],
  [/^metrics-/, 'Pass --metrics-address to the worker.'],
  [/^log-format$/, 'Logging is not set in this file.'],
];

/** The settings that match a kured DaemonSet. Notes name flags and never their values, which may be secret. */
export function fromKured(documents: Parsed[], source: string): Imported {
  const manifest = findKured(documents, source);
  const notes: string[] = [];
  const flags = new KuredFlags(manifest.container, notes);
  const blockingPods = flags.all('blocking-pod-selector');
  const settings = {
    nodeSelector: nodeSelectorOf(manifest, notes),
    reboot: { pod: { namespace: manifest.namespace, command: podCommandOf(flags) } },
    boot: bootOf(flags, notes),
    drain: drainOf(flags, notes),
    limits: { maxConcurrent: flags.number('concurrency') },
    windows: windowsOf(flags, notes),
    gates: {
      blockingPods: blockingPods.length > 0 ? blockingPods : undefined,
      prometheus: prometheusOf(flags, notes),
    },
    autoAdd: autoAddOf(manifest, flags, notes),
    notify: notifyOf(flags, notes),
  };
  for (const name of flags.untaken()) {
    const advice = ADVICE.find(([pattern]) => pattern.test(name))?.[1];
    notes.push(`--${name}: ${advice ? `no equivalent. ${advice}` : 'not a flag that this import knows.'}`);
  }
  notes.push(
    'tolerations: no equivalent. If a taint kept kured off some nodes, exclude them with nodeSelector.',
    "kured evicts a node's other pods while a budget holds one. For that, which Longhorn needs, set drain.partial: true.",
  );
  return { settings, notes };
}

function podCommandOf(flags: KuredFlags): string[] | undefined {
  const signal = flags.number('reboot-signal') ?? REBOOT_SIGNAL;
  const words = flags.words('reboot-command');
  if (flags.text('reboot-method') === 'signal') return ['kill', `-${signal}`, '1'];
  return words && ['nsenter', '-t', '1', '-m', '--', ...words];
}

function bootOf(flags: KuredFlags, notes: string[]): object {
  const soak = flags.duration('lock-release-delay');
  if (soak)
    notes.push(
      '--lock-release-delay: became boot.soak, which spaces reboots alike but keeps the node cordoned meanwhile.',
    );
  return { soak };
}

function drainOf(flags: KuredFlags, notes: string[]): object {
  const timeout = flags.duration('drain-timeout');
  if (!timeout)
    notes.push(
      '--drain-timeout: kured drains for ever. Here a drain is given up after 10m, and tried again later.',
    );
  const grace = flags.number('drain-grace-period') ?? -1;
  const skip = flags.number('skip-wait-for-delete-timeout') ?? 0;
  if (skip > 0)
    notes.push(
      '--skip-wait-for-delete-timeout: became drain.skipTerminatingAfter, which holds only on nodes that are not Ready.',
    );
  const isBalancer = (label: string): boolean => label.split('=')[0] === BALANCER_LABEL;
  for (const name of ['pre-reboot-node-labels', 'post-reboot-node-labels']) {
    if (!flags.list(name).every(isBalancer))
      notes.push(`--${name}: no equivalent. A hook can run \`kubectl label\`.`);
  }
  const leaves = flags.list('pre-reboot-node-labels').some(isBalancer);
  return {
    timeout,
    // kured evicts the pods of Jobs like any other.
    protectedJobPods: false,
    ignorePods: ignoredPodsOf(flags, notes),
    gracePeriod: grace < 0 ? undefined : formatDuration(grace * SECOND),
    skipTerminatingAfter: skip > 0 ? formatDuration(skip * SECOND) : undefined,
    steerPods: flags.text('prefer-no-schedule-taint') !== undefined,
    leaveLoadBalancers: leaves ? (flags.duration('drain-delay') ?? '0s') : undefined,
  };
}

/** kured selects the pods that go, and we those that stay. */
function ignoredPodsOf(flags: KuredFlags, notes: string[]): string | undefined {
  const [only, ...more] = parseSelector(flags.text('drain-pod-selector') ?? '');
  if (!only) return undefined;
  if (more.length === 0 && only.operator !== 'Gt' && only.operator !== 'Lt') {
    return formatSelector([{ ...only, operator: OPPOSITES[only.operator] }]);
  }
  notes.push(
    '--drain-pod-selector: no single selector is its opposite, so every pod is drained. Name those that stay in drain.ignorePods.',
  );
  return undefined;
}

function prometheusOf(flags: KuredFlags, notes: string[]): object | undefined {
  const url = flags.text('prometheus-url');
  const filter = flags.text('alert-filter-regexp');
  const key = flags.isOn('alert-filter-match-only') ? 'only' : 'ignore';
  const firingOnly = flags.isOn('alert-firing-only') || undefined;
  if (url === undefined) return undefined;
  // JavaScript rejects Go's inline flags, and silently reads its \A, \z, \Q, \p and [:classes:] as something else.
  if (filter === undefined || (regexp.safeParse(filter).success && !/\\[AzQpP]|\[:\w+:\]/.test(filter))) {
    return { url, [key]: filter, firingOnly };
  }
  notes.push(
    `--alert-filter-regexp: uses syntax that only Go has, so every alert blocks. Rewrite it as gates.prometheus.${key}.`,
  );
  return { url, firingOnly };
}

function autoAddOf(manifest: KuredManifest, flags: KuredFlags, notes: string[]): object {
  const file = pathOnHost(manifest, flags.text('reboot-sentinel') ?? '/var/run/reboot-required');
  const check = flags.words('reboot-sentinel-command') ?? ['test', '-e', file];
  // ssh joins its arguments for the remote shell.
  const quoted = check.map((word) =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`,
  );
  notes.push(
    'The sentinel: nothing of rebootq stays on a node, so autoAdd.command checks it over ssh. Give the worker a key, or label nodes that need a reboot and use autoAdd.selector.',
  );
  return {
    command: ['ssh', '-o', 'BatchMode=yes', '{address}', ...quoted],
    interval: flags.duration('period'),
  };
}

function notifyOf(flags: KuredFlags, notes: string[]): object[] | undefined {
  if (flags.text('slack-hook-url') === undefined) return undefined;
  notes.push(
    "--slack-hook-url: a secret, so it was not copied. Put it in the worker's variable SLACK_HOOK_URL.",
  );
  return [{ urlEnv: 'SLACK_HOOK_URL' }];
}
