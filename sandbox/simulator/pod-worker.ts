import type { Api } from '../kube/api.js';
import { isFinished, isReady, isRebootPod, type Pod, podPath } from '../kube/objects.js';
import {
  CLEAN_EXIT,
  endReport,
  type Ending,
  isUnpullable,
  type PodBehaviour,
  POWER_LOSS,
  rejectionReport,
  type Report,
  type Run,
  runReport,
  statusPatch,
  unreadyPatch,
  waitingReport,
} from './pod-status.js';
import { Reconciler } from './reconciler.js';

/** What a pod needs to know of the machine under it. */
export interface Host {
  /**
   * `running`; `shuttingDown`, when it ends its pods and admits none; `silent`, when nobody has noticed that it is
   * not running; or `lost`, when its pods count as unready.
   */
  readonly kubelet: 'running' | 'shuttingDown' | 'silent' | 'lost';
  /** How often the machine has lost its containers. */
  readonly containerEpoch: number;
  /** Whether it came up with no record of them, and so starts each again whatever its restart policy. */
  readonly forgetsContainers: boolean;
  /** Plays the container of a reboot pod. Resolves to its exit code, or undefined if the reboot cuts it off. */
  runRebootPod(pod: Pod): Promise<number | undefined>;
}

const CLAIM_RETRY_MS = 300;
/** A kubelet learns of a new container a little late, and a reboot pod has often done its work by then. */
const FIRST_REPORT_MS = 200;

/** The parts of a pod whose change makes a kubelet look at it. Its status is not among them. */
const essenceOf = ({ spec, metadata }: Pod): string =>
  JSON.stringify([spec, metadata.labels, metadata.annotations]);

/** The part of a kubelet that looks after one pod. */
export class PodWorker {
  readonly reconciler = new Reconciler(() => this.#sync());
  readonly #since = new Map<string, number>();
  #run: Run | undefined;
  #exit: number | undefined;
  /** The pod's last status, once this kubelet holds that it has ended. */
  #end: Report | undefined;
  /** The kubelet has seen a final phase that someone else set, and keeps to it. */
  #adopted: string | undefined;
  #posted = '';

  constructor(
    private pod: Pod,
    private readonly api: Api,
    private readonly host: Host,
    private readonly behaviourOf: (pod: Pod) => PodBehaviour,
  ) {}

  /** Takes a pod that was running before this kubelet was, and leaves its status alone until something changes. */
  adopt(): void {
    const { startTime: startedAt = new Date().toISOString() } = this.pod.status;
    this.#run = { epoch: this.host.containerEpoch, crashes: 0, restarts: 0, startedAt, before: undefined };
  }

  update(pod: Pod): void {
    const looks = essenceOf(pod) !== essenceOf(this.pod) && !this.behaviourOf(pod).missesFinalPhase;
    if (looks && isFinished(pod)) this.#adopted ??= pod.status.phase;
    this.pod = pod;
    this.reconciler.poke();
  }

  async #sync(): Promise<number | void> {
    const { pod, host } = this;
    const behaviour = this.behaviourOf(pod);
    if (behaviour.unmanaged || host.kubelet === 'silent') return;
    if (host.kubelet === 'lost') return isReady(pod) ? this.#markUnready() : undefined;
    if (pod.metadata.deletionTimestamp) return this.#remove(behaviour);
    if (this.#end) return this.#post(this.#end);
    // A kubelet that has just started reads each pod whole.
    if (isFinished(pod) && this.#run?.epoch !== host.containerEpoch) this.#adopted ??= pod.status.phase;
    if (this.#adopted) return this.#tearDown(behaviour, { phase: this.#adopted });
    const lifeLeft = lifeLeftOf(pod);
    if (lifeLeft <= 0) return this.#tearDown(behaviour, { phase: 'Failed', reason: 'DeadlineExceeded' });
    if (host.kubelet === 'shuttingDown') return this.#shutDown(behaviour);
    if (isFinished(pod)) return Math.min((await this.#overwrite(behaviour)) ?? Infinity, lifeLeft);
    const next = await (this.#run ? this.#keepRunning(this.#run, behaviour) : this.#begin(behaviour));
    return Math.min(next ?? Infinity, lifeLeft);
  }

  async #begin(behaviour: PodBehaviour): Promise<number | void> {
    const { pod } = this;
    const left = this.#left('bound', behaviour.startMs);
    if (left > 0) return left;
    if (pod.spec.containers.some(({ image = '' }) => image !== image.toLowerCase()))
      return this.#post(waitingReport(pod, 'InvalidImageName'));
    if (isUnpullable(pod, behaviour)) return this.#post(waitingReport(pod, 'ImagePullBackOff'));
    if (!(await this.#hasClaims())) {
      await this.#post(waitingReport(pod, 'ContainerCreating'));
      return CLAIM_RETRY_MS;
    }
    this.#start(behaviour);
    return 0;
  }

  async #keepRunning(run: Run, behaviour: PodBehaviour): Promise<number | void> {
    const { pod, host } = this;
    if (run.epoch !== host.containerEpoch) return this.#recover(run, behaviour);
    if ((behaviour.crashes ?? 0) > run.crashes) {
      this.#start(behaviour, { exitCode: 1, reason: 'Error' });
      return 0;
    }
    const unreported = isRebootPod(pod) && this.#exit === undefined ? FIRST_REPORT_MS : 0;
    const left = this.#left(`run ${run.restarts}`, run.before ? behaviour.recoverMs : unreported);
    if (left > 0 && !run.before) return this.#post(waitingReport(pod, 'ContainerCreating')).then(() => left);

    const report = runReport(pod, { exit: this.#exit, ...behaviour, ...(left > 0 && { ready: false }) }, run);
    if (report.phase !== 'Running') this.#end = report;
    await this.#post(report);
    if (left > 0) return left;
  }

  /** After a boot each container is first reported as cut off, and only then started again. */
  async #recover(run: Run, behaviour: PodBehaviour): Promise<number | void> {
    const { pod, host } = this;
    if (host.forgetsContainers) {
      this.#start(behaviour);
      return 0;
    }
    const report = endReport(pod, behaviour, run, POWER_LOSS);
    if (pod.spec.restartPolicy === 'Never') return this.#post((this.#end = report));
    await this.#post({ ...report, phase: 'Running' });
    const left = this.#left(`boot ${host.containerEpoch}`, behaviour.recoverMs);
    if (left > 0) return left;
    this.#start(behaviour, POWER_LOSS);
    return 0;
  }

  #start({ crashes = 0 }: PodBehaviour, ending?: Ending): void {
    const last = this.#run;
    this.#run = {
      epoch: this.host.containerEpoch,
      crashes,
      restarts: last ? last.restarts + 1 : 0,
      startedAt: new Date().toISOString(),
      before: last && ending && { ...ending, startedAt: last.startedAt },
    };
    if (isRebootPod(this.pod)) {
      void this.host.runRebootPod(this.pod).then((code) => {
        this.#exit = code;
        this.reconciler.poke();
      });
    }
  }

  /** The final phase comes when the containers have stopped. The pod goes only when its volumes are unmounted. */
  async #remove(behaviour: PodBehaviour): Promise<number | void> {
    const { pod } = this;
    const { uid, deletionGracePeriodSeconds: grace = 0 } = pod.metadata;
    if (!this.#end) {
      const { stopMs } = behaviour;
      const left = this.#left('deleted', stopMs === Infinity ? stopMs : Math.min(stopMs, grace * 1000));
      if (left > 0) return left;
      // A server ends cleanly on SIGTERM, and a batch process dies of it.
      const stopped = pod.spec.restartPolicy === 'Always' ? CLEAN_EXIT : { exitCode: 143, reason: 'Error' };
      const ending = this.#run && this.#run.epoch !== this.host.containerEpoch ? POWER_LOSS : stopped;
      const report = endReport(pod, { exit: this.#exit, ...behaviour }, this.#run, ending);
      this.#end = isFinished(pod) ? { ...report, phase: pod.status.phase ?? report.phase } : report;
    }
    await this.#post(this.#end);
    // With no grace left it is a finalizer that keeps the pod, not the kubelet.
    if (grace === 0) return;
    const left = this.#left('stopped', behaviour.unmountMs);
    if (left > 0) return left;
    await this.api.delete(podPath(pod), { gracePeriodSeconds: 0, preconditions: { uid } });
  }

  async #tearDown(
    behaviour: PodBehaviour,
    outcome: Pick<Report, 'phase' | 'reason'>,
  ): Promise<number | void> {
    const left = this.#left('finished', behaviour.sweepMs);
    if (left > 0) return left;
    const killed = endReport(this.pod, behaviour, this.#run, { exitCode: 137, reason: 'Error' });
    return this.#post((this.#end = { ...killed, ...outcome }));
  }

  #shutDown(behaviour: PodBehaviour): Promise<void> {
    const { pod } = this;
    this.#end = this.#run
      ? { ...endReport(pod, behaviour, this.#run, CLEAN_EXIT), reason: 'Terminated' }
      : rejectionReport();
    return this.#post(this.#end);
  }

  /** Every so often a kubelet compares each status with its own, and writes its own over one that differs. */
  async #overwrite(behaviour: PodBehaviour): Promise<number | void> {
    const left = this.#left('contradicted', behaviour.overwriteMs);
    if (left > 0 || !this.#run) return left;
    this.#posted = '';
    await this.#keepRunning(this.#run, behaviour);
    this.#since.delete('contradicted');
  }

  /** This is the node controller's work. It leaves the containers' statuses as they were. */
  async #markUnready(): Promise<void> {
    await this.api.patch(`${podPath(this.pod)}/status`, unreadyPatch(this.pod), 'strategic');
    this.#posted = '';
  }

  async #hasClaims(): Promise<boolean> {
    const path = `/api/v1/namespaces/${this.pod.metadata.namespace}/persistentvolumeclaims`;
    const names = (this.pod.spec.volumes ?? []).flatMap((v) => v.persistentVolumeClaim?.claimName ?? []);
    return (await Promise.all(names.map((name) => this.api.find(`${path}/${name}`)))).every(Boolean);
  }

  /** Posts only what is news to this kubelet, so that a condition which a test has written stands. */
  async #post(report: Report): Promise<void> {
    const text = JSON.stringify(report);
    if (text === this.#posted) return;
    await this.api.patch(`${podPath(this.pod)}/status`, statusPatch(this.pod, report), 'strategic');
    this.#posted = text;
  }

  /** What is left of `ms`, counted from when the kubelet first saw `event`. */
  #left(event: string, ms: number): number {
    const now = performance.now();
    const since = this.#since.get(event) ?? now;
    this.#since.set(event, since);
    return since + ms - now;
  }
}

/** The milliseconds until the pod's `activeDeadlineSeconds` have run out. */
function lifeLeftOf({ spec: { activeDeadlineSeconds = Infinity }, status: { startTime } }: Pod): number {
  return startTime ? Date.parse(startTime) + activeDeadlineSeconds * 1000 - Date.now() : Infinity;
}
