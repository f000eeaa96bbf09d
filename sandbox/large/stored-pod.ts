// With 150,000 pods of 10 kB, the API server alone takes 12 GB. So the control plane stores of each pod only what its
// controllers and its scheduler read, and the rest is filled in on the way to the worker.
import type { Labels, Pod } from '../kube/objects.js';
import type { App, Replica } from './layout.js';
import { templateOf } from './pod-template.js';
import { realPod } from './real-pod.js';

function storedSpec(spec: Pod['spec']): Pod['spec'] {
  const kept = spec.containers.map(({ name, image, resources }) => ({
    name,
    image,
    resources: { requests: resources?.requests },
  }));
  return { ...spec, containers: kept, volumes: undefined };
}

/** The template from which an app's controller makes stored pods. */
export function storedTemplate(app: App): { metadata: { labels: Labels }; spec: Pod['spec'] } {
  const { metadata, spec } = templateOf(app);
  return { metadata: { labels: metadata.labels }, spec: storedSpec(spec) };
}

/** About 2 kB of a real pod. */
export function storedPod(replica: Replica, nodes: number): Pod {
  const { metadata, spec, status } = realPod(replica, nodes);
  const containerStatuses = status.containerStatuses?.map(({ name, ready, state, containerID }) => {
    return { name, ready, state, containerID, restartCount: 0, image: '', imageID: '' };
  });
  const conditions = status.conditions?.filter(({ type }) => type === 'Ready');
  return {
    metadata: { ...metadata, annotations: undefined, managedFields: undefined },
    spec: storedSpec(spec),
    status: {
      phase: status.phase,
      qosClass: status.qosClass,
      startTime: status.startTime,
      conditions,
      containerStatuses,
    },
  };
}

/** A stored pod as it is now, with all that `real` has and it lacks. Its node, its rules and its health stay its own. */
export function filledOut({ metadata, spec, status }: Pod, real: Pod): Pod {
  const { containers, volumes } = real.spec;
  const others = real.status.conditions?.filter(
    ({ type }) => !status.conditions?.some((it) => it.type === type),
  );
  const started = status.containerStatuses && {
    ...real.status,
    ...status,
    conditions: [...(status.conditions ?? []), ...(others ?? []).filter(({ type }) => type !== 'Ready')],
    containerStatuses: status.containerStatuses.map((stored, position) => {
      const full = real.status.containerStatuses?.[position];
      return { ...full, ...stored, image: full?.image ?? '', imageID: full?.imageID ?? '' };
    }),
  };
  const annotations = { ...real.metadata.annotations, ...metadata.annotations };
  return {
    metadata: { ...metadata, annotations, managedFields: real.metadata.managedFields },
    spec: { ...spec, containers, volumes },
    status: started ?? status,
  };
}
