import type { V1Namespace, V1Node, V1Pod, V1PodDisruptionBudget } from '@kubernetes/client-node';
import { ownersAnnotations, type Annotations } from '../../policy/cluster/annotations.js';
import { toBudget, type Budget } from '../../policy/cluster/budget.js';
import { Cluster } from '../../policy/cluster/cluster.js';
import { toNode, type Node } from '../../policy/cluster/node.js';
import { toPod, type Pod } from '../../policy/cluster/pod.js';
import { monotonic } from '../clock.js';
import { Wakeup } from '../wakeup.js';
import type { KubeApi } from './kube-api.js';
import { KubeError } from './kube-error.js';
import { pathOf } from './paths.js';
import { Reflector, type Store } from './reflector.js';

/** How long a watch may have been silent and still be trusted for a decision. */
const TRUSTED_SILENCE = 5000;

/** `node` names the node that changed, or that a changed pod is on. `all` follows a list or a broken watch. */
export type Change =
  | { kind: 'node' | 'pod'; node: string | undefined; app?: string }
  | { kind: 'budget' | 'all'; node?: undefined; app?: undefined };

interface Namespace {
  name: string;
  labels: Record<string, string>;
  annotations: Annotations;
}

/** The worker's copy of the cluster, kept by watches. It may lag, so a live read comes before any write. */
export class ClusterCache {
  readonly cluster = new Cluster();
  private readonly listeners = new Set<(change: Change) => void>();
  private readonly reflectors: Pick<Reflector<never, never>, 'live' | 'failure' | 'challenge' | 'run'>[];

  private readonly onState = (): void => this.emit({ kind: 'all' });

  constructor(private readonly api: KubeApi) {
    const { onState } = this;
    this.reflectors = [
      new Reflector(api, this.nodeStore(), onState),
      new Reflector(api, this.podStore(), onState),
      new Reflector(api, this.budgetStore(), onState),
    ];
  }

  /** Whether every watch is open. */
  get live(): boolean {
    return this.reflectors.every(({ live }) => live);
  }

  /** Why the cluster cannot be read, if a try has failed. */
  get failure(): string | undefined {
    return this.reflectors.find(({ failure }) => failure)?.failure;
  }

  /** Keeps the copy current until the signal aborts. */
  async run(signal: AbortSignal): Promise<void> {
    await Promise.all(this.reflectors.map((reflector) => reflector.run(signal)));
  }

  /** Also keeps namespaces current, which not every worker may. To be called once, after `run`. */
  watchNamespaces(signal: AbortSignal): void {
    const reflector = new Reflector(this.api, this.namespaceStore(), this.onState);
    this.reflectors.push(reflector);
    void reflector.run(signal);
  }

  /** Calls `listener` at every change, until the returned function is called. */
  subscribe(listener: (change: Change) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** A wakeup that rings at each change that matters, until it is disposed of. */
  wakeOn(matters: (change: Change) => boolean, wakeup = new Wakeup()): Wakeup & Disposable {
    const unsubscribe = this.subscribe((change) => matters(change) && wakeup.ring());
    return Object.assign(wakeup, { [Symbol.dispose]: unsubscribe });
  }

  /**
   * Returns once the copy is known to be current, or throws a `KubeError`. A hung server is silent, so a
   * silent watch is opened anew. That costs a request only when something is about to be decided.
   */
  async confirm(signal: AbortSignal, timeout = 6000): Promise<void> {
    for (const reflector of this.reflectors) reflector.challenge(TRUSTED_SILENCE);
    using wakeup = this.wakeOn(({ kind }) => kind === 'all');
    for (const deadline = monotonic() + timeout; !this.live; await wakeup.wait(signal, deadline)) {
      if (this.failure) throw new KubeError(this.failure, 0);
      if (monotonic() >= deadline)
        throw new KubeError(`the Kubernetes API at ${this.api.server} is slow to answer`, 0);
    }
  }

  private emit(change: Change): void {
    for (const listener of this.listeners) listener(change);
  }

  private nodeStore(): Store<V1Node, Node> {
    const { nodes } = this.cluster;
    const put = (node: Node): void => {
      const before = nodes.get(node.name);
      // Timed by this clock where possible: the cluster's has whole seconds, and may be off.
      const changed = before && (before.readiness !== node.readiness || before.bootID !== node.bootID);
      const readySince = changed ? Date.now() : (before?.readySince ?? Math.min(node.readySince, Date.now()));
      nodes.set(node.name, { ...node, readySince });
    };
    return {
      path: pathOf('nodes'),
      keep: toNode,
      set: (node) => (put(node), this.emit({ kind: 'node', node: node.name })),
      remove: ({ name }) => (nodes.delete(name), this.emit({ kind: 'node', node: name })),
      replace: (items) => {
        for (const name of missing(nodes, items, ({ name }) => name)) nodes.delete(name);
        items.forEach(put);
      },
    };
  }

  private podStore(): Store<V1Pod, Pod> {
    const { cluster } = this;
    return {
      path: pathOf('pods'),
      // Otherwise a relist would hold a second copy of every pod until its last page.
      keep: (raw) => {
        const { namespace, name, uid, resourceVersion } = raw.metadata ?? {};
        const held = cluster.pods.get(`${namespace}/${name}`);
        return held && held.uid === uid && held.resourceVersion === resourceVersion ? held : toPod(raw);
      },
      set: (pod) => (cluster.setPod(pod), this.emit({ kind: 'pod', node: pod.node, app: pod.app })),
      remove: (pod) => (cluster.removePod(pod.key), this.emit({ kind: 'pod', node: pod.node, app: pod.app })),
      replace: (items) => {
        for (const key of missing(cluster.pods, items, ({ key }) => key)) cluster.removePod(key);
        for (const pod of items) if (cluster.pods.get(pod.key) !== pod) cluster.setPod(pod);
      },
    };
  }

  private budgetStore(): Store<V1PodDisruptionBudget, Budget> {
    const { cluster } = this;
    return {
      path: pathOf('poddisruptionbudgets'),
      keep: toBudget,
      set: (budget) => (cluster.setBudget(budget), this.emit({ kind: 'budget' })),
      remove: ({ key }) => (cluster.removeBudget(key), this.emit({ kind: 'budget' })),
      replace: (items) => {
        for (const key of missing(cluster.budgets, items, ({ key }) => key)) cluster.removeBudget(key);
        for (const budget of items) cluster.setBudget(budget);
      },
    };
  }

  private namespaceStore(): Store<V1Namespace, Namespace> {
    const { namespaces, namespaceAnnotations } = this.cluster;
    const put = ({ name, labels, annotations }: Namespace): void => {
      namespaces.set(name, labels);
      if (Object.keys(annotations).length > 0) namespaceAnnotations.set(name, annotations);
      else namespaceAnnotations.delete(name);
    };
    return {
      path: pathOf('namespaces'),
      keep: ({ metadata }) => ({
        name: metadata?.name ?? '',
        labels: metadata?.labels ?? {},
        annotations: ownersAnnotations(metadata?.annotations),
      }),
      set: (namespace) => (put(namespace), this.emit({ kind: 'all' })),
      remove: ({ name }) => void (namespaces.delete(name), namespaceAnnotations.delete(name)),
      replace: (items) => {
        namespaces.clear();
        namespaceAnnotations.clear();
        items.forEach(put);
      },
    };
  }
}

/** The keys that are held and that a new list lacks. */
function missing<T>(held: ReadonlyMap<string, T>, items: T[], keyOf: (item: T) => string): string[] {
  const listed = new Set(items.map(keyOf));
  return [...held.keys()].filter((key) => !listed.has(key));
}
