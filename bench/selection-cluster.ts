// The sandbox's large cluster in the worker's own model, with more of the variety that selection pays for.
import type { V1Node, V1Pod, V1PodDisruptionBudget, V1PodSpec } from '@kubernetes/client-node';
import { toBudget } from '../policy/cluster/budget.js';
import { Cluster } from '../policy/cluster/cluster.js';
import { toNode, type Node } from '../policy/cluster/node.js';
import { toPod } from '../policy/cluster/pod.js';
import { WAITING } from '../policy/marks/marks.js';
import { HOSTNAME } from '../policy/room/nodes.js';
import { realBudget } from '../sandbox/large/controllers.js';
import { DAEMON_SETS, layOut, ZONES, type App, type Replica } from '../sandbox/large/layout.js';
import { nodeNameOf, realNode } from '../sandbox/large/real-node.js';
import { realPod } from '../sandbox/large/real-pod.js';

export const QUEUE = 'bench';
export const NOW = Date.parse('2027-01-15T06:00:00Z');
export const POOLS = ['blue', 'green', 'red'];
export const ZONE = 'topology.kubernetes.io/zone';

/** A nearly full cluster has this many nodes with spare CPU, each for about half of one node's pods. */
const ROOMY_NODES = 40;

export interface Condition {
  nearlyFull?: boolean;
  /** The share of budgets that crashing pods keep closed. */
  closed?: number;
  /** Pods with affinity for a host follow their own app, which is on few nodes, in place of an agent that is on all. */
  tied?: boolean;
}

const numberOf = ({ hash }: App): number => parseInt(hash.slice(0, 6), 16);
const isStateful = (app: App): boolean => app.replicas <= 6 && numberOf(app) % 7 === 0;

/** A third of the apps are selected as a Helm chart does it, with a label that they all share coming first. */
const selectorOf = (app: App): Record<string, string> =>
  numberOf(app) % 3 === 0
    ? { 'app.kubernetes.io/managed-by': 'Helm', 'app.kubernetes.io/name': app.name }
    : { app: app.name };

/** An object as the API server would send it, with the selectors that its app has here. */
function textOf(object: unknown, app: App): string {
  const selector = (labels: object): string => `"matchLabels":${JSON.stringify(labels)}`;
  return JSON.stringify(object).replaceAll(selector({ app: app.name }), selector(selectorOf(app)));
}

const RULES = ['nearZone', 'nearHost', 'apartByZone', 'hostPort'] as const;

/** Each rule goes to one in fifty of the apps that have no other, and whose pods can obey it. */
function ruleOf(app: App): (typeof RULES)[number] | undefined {
  const rule = app.kind === 'Deployment' && !app.rule ? RULES[numberOf(app) % 50] : undefined;
  return rule === 'apartByZone' && app.replicas > ZONES.length ? undefined : rule;
}

function affinityOf(app: App, tied: boolean): V1PodSpec['affinity'] {
  const required = (topologyKey: string, name: string, namespace: string) => ({
    requiredDuringSchedulingIgnoredDuringExecution: [
      { topologyKey, labelSelector: { matchLabels: { app: name } }, namespaces: [namespace] },
    ],
  });
  const rule = ruleOf(app);
  if (rule === 'apartByZone') return { podAntiAffinity: required(ZONE, app.name, app.namespace) };
  if (rule === 'nearZone') return { podAffinity: required(ZONE, app.name, app.namespace) };
  if (rule !== 'nearHost') return undefined;
  const [name, namespace] = tied ? [app.name, app.namespace] : [DAEMON_SETS[0] ?? '', 'platform'];
  return { podAffinity: required(HOSTNAME, name, namespace) };
}

/** A pod of the app, without what the model drops at once. Parsing that would take most of the benchmark's time. */
function templateOf(app: App, tied: boolean): string {
  const { metadata, spec, status } = realPod({ index: 0, app, node: 0 }, 1);
  const hostPort = 20_000 + (numberOf(app) % 40_000);
  const ports = ruleOf(app) === 'hostPort' ? [{ containerPort: hostPort, hostPort }] : undefined;
  const containers = spec.containers.map(({ name, resources }, i) => ({
    name,
    resources,
    ...(i === 0 && { ports }),
  }));
  const affinity = affinityOf(app, tied) ?? spec.affinity;
  const pod = {
    metadata: { ...metadata, managedFields: undefined },
    spec: { ...spec, affinity, containers, volumes: spec.volumes?.filter(({ emptyDir }) => emptyDir) },
    status: { phase: status?.phase, conditions: status?.conditions?.filter(({ type }) => type === 'Ready') },
  };
  return textOf(pod, app);
}

/** Every node waits in the queue, and so has the steering taint. */
function nodeOf(index: number): Node {
  const { metadata, status } = realNode(index, { pool: POOLS[Math.max(0, (index % 10) - 7)] ?? '' });
  const spec = { taints: [{ key: WAITING, value: QUEUE, effect: 'PreferNoSchedule' }] };
  const node = {
    metadata: { ...metadata, managedFields: undefined },
    spec,
    status: { ...status, images: undefined },
  };
  return toNode(JSON.parse(JSON.stringify(node)) as V1Node);
}

export class ModelCluster {
  cluster = new Cluster();
  private readonly apps: App[];
  private readonly replicas: Replica[];
  private readonly templates = new Map<App, string>();
  private readonly nodeTemplates: Node[] = [];
  private readonly keys: string[] = [];
  private readonly crashing = new Set<Replica>();
  private nearlyFull = false;
  private tied = false;
  private made = 0;

  constructor(private readonly nodes: number) {
    ({ apps: this.apps, replicas: this.replicas } = layOut(nodes));
    for (const replica of this.replicas) this.makePod(replica);
    this.put({});
  }

  /** Puts the cluster in this condition, whatever it was in. */
  put({ nearlyFull = false, closed = 0, tied = false }: Condition): void {
    if (tied !== this.tied) {
      this.tied = tied;
      this.templates.clear();
      for (const replica of this.replicas) if (ruleOf(replica.app) === 'nearHost') this.makePod(replica);
    }
    const toCrash = new Map<App, number>();
    for (const app of this.apps) {
      const real = realBudget(app);
      if (!real) continue;
      const budget = toBudget(JSON.parse(textOf(real, app)) as V1PodDisruptionBudget);
      const down = numberOf(app) % 100 < 100 * closed ? budget.allowed : 0;
      toCrash.set(app, down);
      this.cluster.setBudget({ ...budget, allowed: budget.allowed - down, healthy: budget.healthy - down });
    }
    for (const replica of this.replicas) {
      const left = toCrash.get(replica.app) ?? 0;
      if (left > 0) toCrash.set(replica.app, left - 1);
      if (this.crashing.has(replica) === left > 0) continue;
      if (!this.crashing.delete(replica)) this.crashing.add(replica);
      this.makePod(replica);
    }
    this.nearlyFull = nearlyFull;
    for (let node = 0; node < this.nodes; node++) this.setNode(node);
  }

  /** Replaces so many pods all over the cluster, and has one node report anew. */
  churn(pods: number): void {
    for (let count = 0; count < pods; count++) {
      const replica = this.replicas[(this.made * 7919) % this.replicas.length];
      if (replica) this.makePod(replica);
    }
    this.setNode(this.made % this.nodes);
  }

  private makePod(replica: Replica): void {
    const { app, node, index } = replica;
    const template = this.templates.get(app) ?? templateOf(app, this.tied);
    this.templates.set(app, template);
    const { metadata, spec, status } = JSON.parse(template) as Required<V1Pod>;
    const name = `${metadata.generateName}${(this.made++).toString(36)}`;
    const { namespace } = Object.assign(metadata, { name, uid: name });
    spec.nodeName = nodeNameOf(node);
    if (isStateful(app)) {
      metadata.ownerReferences = [
        { apiVersion: 'apps/v1', kind: 'StatefulSet', name: app.name, uid: app.hash, controller: true },
      ];
      metadata.labels = { ...metadata.labels, 'statefulset.kubernetes.io/pod-name': name };
      spec.volumes?.push({ name: 'data', persistentVolumeClaim: { claimName: name } });
      const inZone = { key: ZONE, operator: 'In', values: [ZONES[node % ZONES.length] ?? ''] };
      this.cluster.claims.set(`${namespace}/${name}`, {
        kind: 'limited',
        terms: [{ matchExpressions: [inZone] }],
      });
    }
    if (this.crashing.has(replica)) {
      const state = { waiting: { reason: 'CrashLoopBackOff' } };
      status.conditions = [{ type: 'Ready', status: 'False' }];
      status.containerStatuses = [
        { name: 'main', image: '', imageID: '', ready: false, restartCount: 9, state },
      ];
    }
    const pod = toPod({ metadata, spec, status });
    this.cluster.removePod(this.keys[index] ?? '');
    this.cluster.setPod(pod);
    this.keys[index] = pod.key;
  }

  private setNode(index: number): void {
    const node = { ...(this.nodeTemplates[index] ??= nodeOf(index)) };
    if (this.nearlyFull) {
      const pods = this.cluster.podsOn(nodeNameOf(index));
      const used = pods.reduce((sum, { demand }) => sum + (demand.requests.cpu ?? 0), 0);
      const spare = index % Math.ceil(this.nodes / ROOMY_NODES) === 0 ? 5000 : index % 150;
      node.allocatable = { ...node.allocatable, cpu: used + spare };
    }
    this.cluster.nodes.set(node.name, node);
  }
}
