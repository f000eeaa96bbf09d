import pLimit from 'p-limit';
import { type Api, hasCode } from '../kube/api.js';
import { type Node, nodePath, type Pod } from '../kube/objects.js';
import { until } from '../until.js';
import { correctedTaints, type NodeFacts, nodeManifest, type NodeSpec, nodeStatus } from './node-object.js';
import type { PodBehaviour } from './pod-status.js';
import { type Host, PodWorker } from './pod-worker.js';
import { Reconciler } from './reconciler.js';

/** All that one machine writes to the API server: its kubelet's part, and the node controller's about it. */
export class Kubelet {
  readonly #workers = new Map<string, PodWorker>();
  readonly #taints = new Reconciler(() => this.#correctTaints());
  /** Otherwise a slow NotReady could land after the next boot's Ready, and stay for good. */
  readonly #oneAtATime = pLimit(1);
  #node: Node | undefined;

  constructor(
    private readonly spec: NodeSpec,
    private readonly host: Host,
    private readonly api: Api,
    private readonly behaviourOf: (pod: Pod) => PodBehaviour,
    private readonly stopped: AbortSignal,
  ) {}

  /** Creates the node. */
  async register(facts: NodeFacts): Promise<void> {
    await this.api.create(nodeManifest(this.spec, facts));
  }

  /** Posts the node's status, however long the API server is away. A Ready node that is absent registers. */
  async post(facts: NodeFacts): Promise<void> {
    const { name } = this.spec;
    const attempt = async (): Promise<true> => {
      try {
        await this.api.patch(`${nodePath(name)}/status`, { status: nodeStatus(facts) }, 'strategic');
      } catch (error) {
        if (!hasCode(error, 404)) throw error;
        if (facts.ready && !this.stopped.aborted) await this.register(facts);
      }
      return true;
    };
    const patience = { timeoutMs: Infinity, signal: this.stopped };
    await this.#oneAtATime(() => until(`${name} has posted its status`, attempt, patience));
  }

  /** Posts a condition other than Ready, unless the node is absent. */
  async postCondition(type: string, holds: boolean): Promise<void> {
    const condition = {
      type,
      status: holds ? 'True' : 'False',
      lastTransitionTime: new Date().toISOString(),
    };
    const path = `${nodePath(this.spec.name)}/status`;
    const attempt = (): Promise<unknown> =>
      this.api
        .patch(path, { status: { conditions: [condition] } }, 'strategic')
        .catch((error) => hasCode(error, 404));
    await until(`${this.spec.name} has posted ${type}`, attempt, {
      timeoutMs: Infinity,
      signal: this.stopped,
    });
  }

  nodeChanged(node: Node | undefined): void {
    this.#node = node;
    this.#taints.poke();
  }

  podChanged(uid: string, pod: Pod | undefined): void {
    if (!pod) {
      this.#workers.get(uid)?.reconciler.stop();
      this.#workers.delete(uid);
      return;
    }
    const known = this.#workers.get(uid);
    const worker = known ?? new PodWorker(pod, this.api, this.host, this.behaviourOf);
    this.#workers.set(uid, worker);
    if (!known && pod.status.phase === 'Running') worker.adopt();
    else worker.update(pod);
  }

  /** Looks at each pod again, after the machine or a pod's behaviour has changed. */
  syncPods(): void {
    for (const worker of this.#workers.values()) worker.reconciler.poke();
  }

  stop(): void {
    this.#taints.stop();
    for (const worker of this.#workers.values()) worker.reconciler.stop();
  }

  async #correctTaints(): Promise<void> {
    const taints = this.#node && correctedTaints(this.#node);
    if (!taints) return;
    const metadata = { resourceVersion: this.#node?.metadata.resourceVersion };
    await this.api.patch(nodePath(this.spec.name), { metadata, spec: { taints } });
  }
}
