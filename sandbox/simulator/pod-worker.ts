import type { Api } from '../kube/api.js';
import { isFinished, isReady, isRebootPod, type Pod, podPath } from '../kube/objects.js';
import {
  isUnpullable,
  type PodBehaviour,
  type Report,
  type Run,
  runReport,
  statusPatch,
  waitingReport,
} from './pod-status.js';
import { Reconciler } from './reconciler.js';

/** What a pod needs to know of the machine under it. */
export interface Host {
  /** `running`; `silent`, when nobody has noticed that it is not; or `lost`, when its pods count as unready. */
  readonly kubelet: 'running' | 'silent' | 'lost';
  /** How often the machine has started its containers anew. */
  readonly containerEpoch: number;
  /** Plays the container of a reboot pod. Resolves to its exit code, or undefined if the reboot cuts it off. */
  runRebootPod(pod: Pod): Promise<number | undefined>;
}

const CLAIM_RETRY_MS = 300;

/** The part of a kubelet that looks after one pod. */
export class PodWorker {
  readonly reconciler = new Reconciler(() => this.#sync());
  readonly #since = new Map<string, number>();
  #run: (Run & { epoch: number }) | undefined;
  #exit: number | undefined;
  #posted = '';

  constructor(
    public pod: Pod,
    private readonly api: Api,
    private readonly host: Host,
    private readonly behaviourOf: (pod: Pod) => PodBehaviour,
  ) {}

  async #sync(): Promise<number | void> {
    const { pod, host } = this;
    const behaviour = this.behaviourOf(pod);
    if (behaviour.unmanaged || host.kubelet === 'silent') return;
    if (host.kubelet === 'lost') return isReady(pod) ? this.#post({ ready: false }) : undefined;
    if (pod.metadata.deletionTimestamp) return this.#stop(behaviour);
    if (isFinished(pod)) return this.#sweep(behaviour);

    if (!this.#run) {
      const left = this.#left('bound', behaviour.startMs);
      if (left > 0) return left;
      if (isUnpullable(pod, behaviour)) return this.#post(waitingReport(pod, 'ImagePullBackOff'));
      if (!(await this.#hasClaims())) {
        await this.#post(waitingReport(pod, 'ContainerCreating'));
        return CLAIM_RETRY_MS;
      }
    }
    const run = this.#run?.epoch === host.containerEpoch ? this.#run : this.#start();
    return this.#post(runReport(pod, { exit: this.#exit, ...behaviour }, run, false));
  }

  #start(): Run {
    const restarts = this.#run ? this.#run.restarts + 1 : 0;
    this.#run = { epoch: this.host.containerEpoch, restarts, startedAt: new Date().toISOString() };
    if (isRebootPod(this.pod)) {
      void this.host.runRebootPod(this.pod).then((code) => {
        this.#exit = code;
        this.reconciler.poke();
      });
    }
    return this.#run;
  }

  async #stop({ stopMs }: PodBehaviour): Promise<number | void> {
    const { uid, deletionGracePeriodSeconds = 0 } = this.pod.metadata;
    // With no grace left it is a finalizer that keeps the pod, not the kubelet.
    if (deletionGracePeriodSeconds === 0) return;
    const limit = stopMs === Infinity ? stopMs : Math.min(stopMs, deletionGracePeriodSeconds * 1000);
    const left = this.#left('deleted', limit);
    if (left > 0) return left;
    await this.api.delete(podPath(this.pod), { gracePeriodSeconds: 0, preconditions: { uid } });
  }

  async #sweep(behaviour: PodBehaviour): Promise<number | void> {
    if (!this.#run || !this.pod.status.containerStatuses?.some(({ state }) => state?.running)) return;
    const left = this.#left('finished', behaviour.sweepMs);
    return left > 0 ? left : this.#post(runReport(this.pod, behaviour, this.#run, true));
  }

  async #hasClaims(): Promise<boolean> {
    const path = `/api/v1/namespaces/${this.pod.metadata.namespace}/persistentvolumeclaims`;
    const names = (this.pod.spec.volumes ?? []).flatMap((v) => v.persistentVolumeClaim?.claimName ?? []);
    return (await Promise.all(names.map((name) => this.api.find(`${path}/${name}`)))).every(Boolean);
  }

  /** Posts only what is news to this kubelet, so that a status which a test has written stands. */
  async #post(report: Pick<Report, 'ready'> & Partial<Report>): Promise<void> {
    const text = JSON.stringify(report);
    if (text === this.#posted) return;
    await this.api.patch(`${podPath(this.pod)}/status`, statusPatch(this.pod, report), 'strategic');
    this.#posted = text;
  }

  /** What is left of `ms`, counted from when the kubelet first saw `event`. */
  #left(event: string, ms: number): number {
    const since = this.#since.get(event) ?? Date.now();
    this.#since.set(event, since);
    return since + ms - Date.now();
  }
}
