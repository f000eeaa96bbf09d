import type { V1Pod } from '@kubernetes/client-node';
import { timestamp } from '../../policy/blocker.js';
import { toPod } from '../../policy/cluster/pod.js';
import { messageOf } from '../../policy/errors.js';
import { judgeSidecars, sidecarsOf, type Ending } from '../../policy/janitors/sidecars.js';
import { inNamespaces } from '../../policy/janitors/verdict.js';
import { isConflict } from '../kube/kube-error.js';
import type { Janitor } from './janitor.js';
import { liveNodes } from './live-nodes.js';
import type { Pass } from './pass.js';
import { pathTo, podTarget, versionOf, type Version } from './target.js';

const TRIES = 3;

/** Ends pods that only a sidecar keeps running. */
export const sidecars: Janitor<'sidecars'> = async (pass, { namespaces, containers }) => {
  const { cluster } = pass.context.cache;
  const liveNode = liveNodes(pass);
  const pods = [...cluster.pods.values()].filter(
    (pod) => sidecarsOf(pod, containers).length > 0 && inNamespaces(namespaces, pod.namespace),
  );
  await Promise.all(
    pods.map((cached) => {
      const target = podTarget(cached);
      const suspicion = judgeSidecars(cached, containers, cluster.nodes.get(cached.node ?? ''));
      return pass.consider(target, suspicion, () =>
        pass.reread(target, async (raw: V1Pod) => {
          const pod = toPod(raw);
          const verdict = judgeSidecars(pod, containers, await liveNode(pod.node));
          if (!verdict.act) return verdict;
          const version = versionOf(raw);
          return { ...verdict, action: 'patched', write: () => end(pass, pathTo(target), version, verdict) };
        }),
      );
    }),
  );
};

async function end(
  { context: { api }, signal }: Pass,
  path: string,
  version: Version,
  ending: Ending,
): Promise<void> {
  const condition = {
    type: 'SidecarTerminated',
    status: 'True',
    lastTransitionTime: timestamp(Date.now()),
    message: 'Its main containers had ended, so rebootq ended the pod',
  };
  // A strategic patch merges conditions by type and containers by name, so the others stay.
  const setStatus = (metadata: Version): Promise<unknown> => {
    const status = { phase: ending.phase, conditions: [condition] };
    return api.patch(`${path}/status`, 'strategic', { metadata, status }, { signal });
  };
  if (ending.images.length === 0) return void (await setStatus(version));

  const spec = { containers: ending.images };
  const replaced = await api.patch<V1Pod>(path, 'strategic', { metadata: version, spec }, { signal });
  const follow = async (raw: V1Pod | undefined, tries: number): Promise<void> => {
    if (raw?.metadata?.uid !== version.uid || raw.status?.phase !== 'Running') return;
    try {
      await setStatus(versionOf(raw));
    } catch (error) {
      if (!isConflict(error) || tries === 1) throw error;
      // The virtual kubelet answers a new image with a new status, and may be quicker.
      await follow(await api.get<V1Pod>(path, { signal }), tries - 1);
    }
  };
  await follow(replaced, TRIES).catch((cause: unknown) => {
    throw new Error(`its sidecars' images were replaced, but not its status: ${messageOf(cause)}`, { cause });
  });
}
