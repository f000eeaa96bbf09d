import { posix } from 'node:path';
import { z } from 'zod';
import { InputError } from '../../policy/errors.js';
import { formatSelector, fromLabelSelector } from '../../policy/selector.js';
import { isRecord, type Parsed } from '../yaml-value.js';
import { expectShape } from './import.js';

const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const container = z.object({
  name: z.string().nullish(),
  image: z.string().nullish(),
  command: listOf(z.string()),
  args: listOf(z.string()),
  env: listOf(
    z.object({ name: z.string(), value: z.coerce.string().nullish(), valueFrom: z.unknown().optional() }),
  ),
  envFrom: listOf(z.unknown()),
  volumeMounts: listOf(z.object({ name: z.string(), mountPath: z.string(), subPath: z.string().nullish() })),
});

const nodeTerm = z.object({
  matchExpressions: listOf(z.object({ key: z.string(), operator: z.string(), values: listOf(z.string()) })),
  matchFields: listOf(z.unknown()),
});

const nodeAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: z.object({ nodeSelectorTerms: listOf(nodeTerm) }).nullish(),
});

const podSpec = z.object({
  containers: listOf(container),
  nodeSelector: z.record(z.string(), z.coerce.string()).nullish(),
  affinity: z.object({ nodeAffinity: nodeAffinity.nullish() }).nullish(),
  volumes: listOf(z.object({ name: z.string(), hostPath: z.object({ path: z.string() }).nullish() })),
});

const daemonSet = z.object({
  metadata: z.object({ namespace: z.string().nullish() }).nullish(),
  spec: z.object({ template: z.object({ spec: podSpec }) }),
});

export type Container = z.output<typeof container>;

/** The parts of kured's DaemonSet that say how it behaves. */
export interface KuredManifest {
  namespace: string | undefined;
  pod: z.output<typeof podSpec>;
  container: Container;
}

/** Finds the one kured container among any number of objects and Lists. */
export function findKured(documents: Parsed[], source: string): KuredManifest {
  const [found, second] = documents
    .flatMap(objectsOf)
    .filter(({ value }) => isRecord(value) && value.kind === 'DaemonSet')
    .map((object) => expectShape(daemonSet, object, source))
    .flatMap(({ metadata, spec }) =>
      spec.template.spec.containers
        .filter(({ name, image, command }) =>
          [name, image, command[0]].some((text) => text?.includes('kured')),
        )
        .map((kured) => ({
          namespace: metadata?.namespace ?? undefined,
          pod: spec.template.spec,
          container: kured,
        })),
    );
  if (!found) {
    throw new InputError(
      `${source} has no DaemonSet that runs kured. Get it with \`kubectl -n kube-system get daemonset kured -o yaml\`, or from \`helm template\`.`,
    );
  }
  if (second) throw new InputError(`${source} runs kured more than once. Import one DaemonSet at a time.`);
  return found;
}

function objectsOf(document: Parsed): Parsed[] {
  const { value, lineOf } = document;
  if (!isRecord(value) || !Array.isArray(value.items)) return [document];
  return value.items.map((item: unknown, index) => ({
    value: item,
    lineOf: (path) => lineOf(['items', index, ...path]),
  }));
}

/** The nodes that the DaemonSet runs on, as far as one label selector can say it. */
export function nodeSelectorOf({ pod }: KuredManifest, notes: string[]): string | undefined {
  const terms =
    pod.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const selector = fromLabelSelector({ matchLabels: pod.nodeSelector });
  const [term] = terms;
  if (terms.length > 1 || term?.matchFields.length) {
    notes.push(
      'affinity: no single selector says the same. Set nodeSelector yourself, or more nodes are rebooted than before.',
    );
  } else {
    for (const { key, operator, values } of term?.matchExpressions ?? []) {
      if (operator === 'Gt' || operator === 'Lt') selector.push({ key, operator, values });
      else selector.push(...fromLabelSelector({ matchExpressions: [{ key, operator, values }] }));
    }
  }
  return formatSelector(selector) || undefined;
}

/** Where a path in kured's container is on the node. */
export function pathOnHost({ pod, container }: KuredManifest, path: string): string {
  const [mount] = container.volumeMounts
    .filter(({ mountPath }) => !posix.relative(mountPath, path).startsWith('..'))
    .sort((a, b) => b.mountPath.length - a.mountPath.length);
  const host = pod.volumes.find(({ name }) => name === mount?.name)?.hostPath;
  return mount && host
    ? posix.join(host.path, mount.subPath ?? '', posix.relative(mount.mountPath, path))
    : path;
}
