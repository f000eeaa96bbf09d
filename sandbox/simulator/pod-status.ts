import type { V1ContainerStatus } from '@kubernetes/client-node';
import { isFinished, type Pod, type Wire } from '../kube/objects.js';

/** How a pod behaves under the simulated kubelet. */
export interface PodBehaviour {
  /** From being bound until Running. `Infinity` keeps it Pending. */
  startMs: number;
  /** From being deleted until gone, at most its grace period. `Infinity` keeps it Terminating. */
  stopMs: number;
  /** From when someone else makes its phase final until its containers are stopped. */
  sweepMs: number;
  /** `false`: it runs, but fails its readiness probe. */
  ready?: boolean;
  crashLoop?: boolean;
  /** Its image cannot be pulled. An image with `unpullable` in its name has the same effect. */
  unpullable?: boolean;
  /** Ends every container with this code, or the named ones with theirs while the others run on. */
  exit?: number | Record<string, number>;
  /** The kubelet leaves it alone, so that a test can write its status. */
  unmanaged?: boolean;
}

/** One start of a pod's containers. */
export interface Run {
  /** How often they had been started before. */
  restarts: number;
  startedAt: string;
}

type ContainerStatus = Wire<V1ContainerStatus>;

/** What a kubelet reports of a pod, apart from times that change with each report. */
export interface Report {
  phase: string;
  ready: boolean;
  containerStatuses: ContainerStatus[];
}

/** Whether the pod's image cannot be pulled. */
export function isUnpullable(pod: Pod, behaviour: PodBehaviour): boolean {
  return behaviour.unpullable ?? pod.spec.containers.some(({ image }) => image?.includes('unpullable'));
}

/** The report on a pod whose containers could not be started. */
export function waitingReport(pod: Pod, reason: 'ImagePullBackOff' | 'ContainerCreating'): Report {
  const containerStatuses = pod.spec.containers.map(({ name, image = '' }) => {
    const message = reason === 'ImagePullBackOff' ? `Back-off pulling image "${image}"` : undefined;
    return {
      name,
      image,
      imageID: '',
      ready: false,
      restartCount: 0,
      state: { waiting: { reason, message } },
    };
  });
  return { phase: 'Pending', ready: false, containerStatuses };
}

/** The report on a pod that has been started. With `swept`, what still ran has been stopped. */
export function runReport(pod: Pod, behaviour: PodBehaviour, run: Run, swept: boolean): Report {
  const { exit, crashLoop, ready = true } = behaviour;
  const { restarts, startedAt } = run;
  const policy = pod.spec.restartPolicy;
  const containerStatuses = pod.spec.containers.map(({ name, image = '' }, index): ContainerStatus => {
    const containerID = `containerd://${pod.metadata.uid.replaceAll('-', '')}${index}r${restarts}`;
    const base = {
      name,
      image,
      imageID: image,
      containerID,
      restartCount: restarts,
      started: false,
      ready: false,
    };
    const exitCode =
      (crashLoop ? 1 : typeof exit === 'object' ? exit[name] : exit) ?? (swept ? 137 : undefined);
    if (exitCode === undefined) return { ...base, started: true, ready, state: { running: { startedAt } } };

    const reason = exitCode === 0 ? 'Completed' : 'Error';
    const terminated = { exitCode, reason, containerID, startedAt, finishedAt: startedAt };
    const restarted = !swept && (policy === 'Always' || (policy === 'OnFailure' && exitCode !== 0));
    if (!restarted) return { ...base, state: { terminated } };
    const waiting = { reason: 'CrashLoopBackOff', message: `back-off restarting failed container=${name}` };
    return { ...base, restartCount: restarts + 1, state: { waiting }, lastState: { terminated } };
  });

  const codes = containerStatuses.map(({ state }) => state?.terminated?.exitCode);
  const phase = codes.includes(undefined) ? 'Running' : codes.some(Boolean) ? 'Failed' : 'Succeeded';
  return { phase, ready: containerStatuses.every((status) => status.ready), containerStatuses };
}

/** A strategic merge patch that posts a report, keeps others' conditions, and fails on a namesake. */
export function statusPatch(pod: Pod, report: Pick<Report, 'ready'> & Partial<Report>): object {
  const now = new Date().toISOString();
  const condition = (type: string, holds: boolean): object => {
    const status = holds ? 'True' : 'False';
    const before = pod.status.conditions?.find((old) => old.type === type && old.status === status);
    return { type, status, lastTransitionTime: before?.lastTransitionTime ?? now };
  };
  return {
    metadata: { uid: pod.metadata.uid },
    status: {
      phase: isFinished(pod) ? undefined : report.phase,
      startTime: pod.status.startTime ?? now,
      containerStatuses: report.containerStatuses,
      conditions: [
        condition('Initialized', true),
        condition('ContainersReady', report.ready),
        condition('Ready', report.ready),
      ],
    },
  };
}
