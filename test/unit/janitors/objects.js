import { toNode } from '../../../dist/policy/cluster/node.js';
import { toPod } from '../../../dist/policy/cluster/pod.js';
import { settingsSchema } from '../../../dist/settings/schema.js';

export const NOW = Date.parse('2027-01-01T12:00:00Z');
export const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString();

export const MARK = { name: 'KRUISE_TERMINATE_SIDECAR_WHEN_JOB_EXIT', value: 'true' };
export const EXIT_IMAGE = { name: `${MARK.name}_WITH_IMAGE`, value: 'exit:1' };

export const settingsWith = (janitors) => settingsSchema.parse({ reboot: { command: ['true'] }, janitors });

/** A pod as the cache holds it. A container is `[name, exit code | 'running' | 'waiting' | undefined, …env]`. */
export function pod(options = {}) {
  const {
    name = 'p',
    node = 'w1',
    phase = 'Running',
    age = 3600,
    owner = 'Job',
    ready,
    readyChanged = age,
  } = options;
  const { containers = [['main', 'running']], restartPolicy = 'Never', claims = [], unschedulable } = options;
  const stateOf = (state) =>
    typeof state === 'number' ? { terminated: { exitCode: state } } : { [state]: {} };
  return toPod({
    metadata: {
      name,
      namespace: 'ns',
      labels: options.labels,
      annotations: options.annotations,
      creationTimestamp: ago(age),
      deletionTimestamp: options.terminating ? ago(1) : undefined,
      ownerReferences: owner ? [{ kind: owner, name: 'o', controller: options.controller ?? true }] : [],
    },
    spec: {
      nodeName: unschedulable ? undefined : node,
      restartPolicy,
      containers: containers.map(([name, , ...env]) => ({ name, env, ...options.specs?.[name] })),
      volumes: claims.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })),
    },
    status: {
      phase,
      startTime: ago(age),
      conditions: [
        { type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: ago(readyChanged) },
        { type: 'PodScheduled', message: unschedulable },
      ],
      containerStatuses: containers
        .filter(([, state]) => state !== undefined)
        .map(([name, state]) => ({ name, state: stateOf(state) })),
    },
  });
}

export const node = (name, { ready = true, uid = name, labels, annotations } = {}) =>
  toNode({
    metadata: { name, uid, labels, annotations },
    status: { conditions: [{ type: 'Ready', status: ready ? 'True' : 'Unknown' }] },
  });

/** A verdict as one line, for a table to match. */
export const said = ({ act, reason }) => `${act ? 'act' : 'skip'}: ${reason}`;
