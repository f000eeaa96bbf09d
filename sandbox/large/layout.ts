import { createHash } from 'node:crypto';

export const DAEMON_SETS = ['cilium', 'node-exporter', 'fluent-bit'];
export const PODS_PER_NODE = 30;
export const ZONES = ['eu-west-1a', 'eu-west-1b', 'eu-west-1c'];
const APPS_PER_NAMESPACE = 20;

/** Most apps are small, and most pods belong to the few that are not. */
const SIZES: [replicas: number, apps: number][] = [
  [1, 200],
  [2, 250],
  [3, 250],
  [6, 130],
  [12, 90],
  [30, 50],
  [100, 25],
  [400, 5],
];
const SIZE_DRAWS = SIZES.flatMap(([replicas, apps]) => Array<number>(apps).fill(replicas));
const MILLICORES = [150, 250, 300, 400, 600];
const MEBIBYTES = [512, 1024, 1536, 2048, 2048];
const WORDS = ['checkout', 'search', 'ledger', 'catalog', 'gateway', 'notifier', 'profile', 'pricing'];

/** A Deployment or a DaemonSet. */
export interface App {
  kind: 'Deployment' | 'DaemonSet';
  namespace: string;
  name: string;
  /** Of its pod template. */
  hash: string;
  replicas: number;
  /** What its main container requests. */
  millicores: number;
  mebibytes: number;
  /** That of its disruption budget, if it has one. */
  maxUnavailable: number | undefined;
  /** A hard rule for the scheduler. */
  rule: 'spread' | 'antiAffinity' | undefined;
}

/** One pod of an app. `index` counts all pods, and `node` all nodes, from 0. */
export interface Replica {
  index: number;
  app: App;
  node: number;
}

/** 64 hexadecimal digits that depend on `text` alone. */
export const digestOf = (text: string): string => createHash('sha256').update(text).digest('hex');

export const uidOf = (text: string): string =>
  digestOf(text).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-a$4-$5');

/** The apps of a cluster of `nodes`, and where their pods are. It is the same every time, and breaks no pod's rule. */
export function layOut(nodes: number): { apps: App[]; replicas: Replica[] } {
  let state = 1;
  const below = (limit: number): number => (state = (state * 48_271) % 2_147_483_647) % limit;
  const apps: App[] = [];
  const replicas: Replica[] = [];
  const place = (app: App, on: number[]): void => {
    apps.push(app);
    for (const node of on) replicas.push({ index: replicas.length, app, node });
  };
  const all = Array.from({ length: nodes }, (_, node) => node);
  for (const name of DAEMON_SETS) place(daemonSet(name, nodes), all);
  // Each round gives every node one more pod. No app is in two rounds, so none has two pods on a node.
  for (let round = DAEMON_SETS.length; round < PODS_PER_NODE; round++) {
    for (const free = shuffledWithinZones(all, below); free.length > 0;) {
      const size = Math.min(SIZE_DRAWS[below(SIZE_DRAWS.length)] ?? 1, Math.ceil(nodes / 5), free.length);
      place(deployment(apps.length - DAEMON_SETS.length, size, below), free.splice(0, size));
    }
  }
  return { apps, replicas };
}

/** Zones still take turns in the result, so any run of it is spread evenly. */
function shuffledWithinZones(nodes: number[], below: (limit: number) => number): number[] {
  const order = [...nodes];
  for (let at = order.length - 1; at >= ZONES.length; at--) {
    const other = at - ZONES.length * below(Math.floor(at / ZONES.length) + 1);
    [order[at], order[other]] = [order[other] ?? 0, order[at] ?? 0];
  }
  return order;
}

const hashOf = (name: string): string => digestOf(name).slice(0, 10);

function daemonSet(name: string, replicas: number): App {
  const rest = { millicores: 100, mebibytes: 256, maxUnavailable: undefined, rule: undefined };
  return { kind: 'DaemonSet', namespace: 'platform', name, hash: hashOf(name), replicas, ...rest };
}

function deployment(index: number, replicas: number, below: (limit: number) => number): App {
  const name = `${WORDS[index % WORDS.length]}-service-${index}`;
  const [hasBudget, rule] = [below(5) < 2, ([undefined, 'spread', 'antiAffinity'] as const)[below(8)]];
  return {
    kind: 'Deployment',
    namespace: `team-${Math.floor(index / APPS_PER_NAMESPACE)}-production`,
    name,
    hash: hashOf(name),
    replicas,
    millicores: MILLICORES[below(MILLICORES.length)] ?? 0,
    mebibytes: MEBIBYTES[below(MEBIBYTES.length)] ?? 0,
    maxUnavailable: hasBudget && replicas > 1 ? Math.ceil(replicas / 10) : undefined,
    rule: replicas > 1 ? rule : undefined,
  };
}
