import { z } from 'zod';
import { amount, count, dnsLabel, duration, flag, labelKey, list, text, textLike } from './notation.js';
import { narrowSelector, optionalSelector } from './selectors.js';

const namespaces = list(dnsLabel).prefault([]).describe('Where to look. Empty is everywhere.');

const zombiePods = z.strictObject({
  selector: narrowSelector.describe("The backend's objects that belong to this cluster."),
  namespace: dnsLabel.describe('Where the master pods are. In a wrong one, all of them count as missing.'),
  backend: z
    .strictObject({
      namespace: dnsLabel.describe("The backend's namespace."),
      kubeconfig: text.optional().describe('The path of a kubeconfig, if the backend is another cluster.'),
      context: text.optional().describe('The kubeconfig context of that cluster.'),
    })
    .describe('Where the backend pods are.'),
  nodeLabel: labelKey.describe('The label that names the node which manages a backend object.'),
  ownerPodKey: labelKey.describe('The label or annotation that names the pod of a ConfigMap or Secret.'),
  minAge: duration().prefault('30s').describe('Younger ConfigMaps and Secrets are left alone.'),
});

const agent = z.strictObject({
  // With its prefix "unhealthy-", the name must fit the 63 characters of a label's name.
  name: textLike(
    'name',
    /^[A-Za-z0-9]([\w.-]{0,51}[A-Za-z0-9])?$/,
    'up to 53 letters, digits, "-", "_" and ".", with a letter or digit at each end',
  ).describe('Names the agent in the node label `rebootq/unhealthy-<name>`.'),
  selector: narrowSelector.describe("The agent's pods."),
  dependents: narrowSelector.describe('The pods that must not run without it.'),
  nodeSelector: optionalSelector.describe('The members that are meant to run it. Absent is all.'),
});

const RATE = 'must be a number from 0.0001 to 1000';

const agentHealth = z.strictObject({
  agents: list(agent)
    .min(1, 'must list an agent')
    .refine(
      (agents) => new Set(agents.map(({ name }) => name)).size === agents.length,
      'has two agents of one name',
    )
    .describe('The agents to watch.'),
  unhealthyFor: duration()
    .prefault('10m')
    .describe('How long a node may be without a Ready pod of an agent.'),
  nodesPerSecond: z
    .number(RATE)
    .min(0.0001, RATE)
    .max(1000, RATE)
    .prefault(0.1)
    .describe('How fast nodes are handled.'),
  maxUnhealthy: amount(0)
    .prefault('20%')
    .describe('With more members than this unhealthy, and more than two, nothing is deleted.'),
});

const orphanPods = z.strictObject({
  selector: narrowSelector.describe('The pods to look at.'),
  namespaces,
  minAge: duration().prefault('30s').describe('Younger pods are left alone.'),
});

const sidecars = z.strictObject({
  namespaces,
  containers: list(dnsLabel)
    .prefault([])
    .describe('Names of containers that count as sidecars, such as `istio-proxy`.'),
});

export const janitors = z.strictObject({
  interval: duration('1s').prefault('1m').describe('How often each janitor makes a pass.'),
  maxPerPass: count(1).prefault(100).describe('How many objects one pass may change.'),
  dryRun: flag.prefault(false).describe('Reports what would be done, and changes nothing.'),
  zombiePods: zombiePods
    .optional()
    .describe('Deletes backend pods whose managing node and master pod are gone.'),
  agentHealth: agentHealth
    .optional()
    .describe('Deletes pods that depend on a node agent which stays unhealthy.'),
  orphanPods: orphanPods
    .optional()
    .describe('Deletes Pending pods whose PersistentVolumeClaim does not exist.'),
  sidecars: sidecars
    .optional()
    .describe('Ends pods that only a sidecar keeps running. `sidecars: {}` turns it on.'),
});
