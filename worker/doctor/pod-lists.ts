import { monotonic } from '../../activities/clock.js';
import type { CallOptions, KubeApi } from '../../activities/kube/kube-api.js';
import type { KubeError } from '../../activities/kube/kube-error.js';
import { pathOf } from '../../activities/kube/paths.js';
import { messageOf } from '../../values/errors.js';
import type { Check } from './check.js';

/** A list from the API server's cache takes a few milliseconds, and the way there and back. */
const SLOW = 500;
const TRIES = 3;
/** A live list that takes this many times as long as a cached one is not served from the cache. */
const FROM_ETCD = 3;
/** No node has this name, so the time is that of the search alone. */
const query = { fieldSelector: 'spec.nodeName=rebootq-doctor.invalid' };

const COST = 'Each reboot needs three such lists, and a last check that takes over 3 s is made again.';

/** Times the live list of one node's pods, on which every drain and every last check waits. */
export async function checkPodLists(api: KubeApi, options: CallOptions, now = monotonic): Promise<Check> {
  const check = { area: 'cluster', subject: "listing a node's pods" } as const;
  /** The quickest of a few, since any one may be slow by chance. One that got no answer counts with its wait. */
  const time = async (more: Record<string, string>): Promise<number> => {
    let best = Infinity;
    for (let tries = 0; tries < TRIES && best >= SLOW; tries++) {
      const began = now();
      const answered = await api
        .list(pathOf('pods'), () => undefined, { ...options, query: { ...query, ...more } })
        .then(
          () => true,
          (error: KubeError) => (error.code === 0 && now() - began >= SLOW ? false : Promise.reject(error)),
        );
      best = Math.min(best, Math.ceil(now() - began));
      if (!answered) break;
    }
    return best;
  };

  try {
    const live = await time({});
    if (live < SLOW) return { ...check, result: 'ok', message: `it takes ${live} ms` };
    const cached = await time({ resourceVersion: '0' });
    const why =
      live >= FROM_ETCD * cached
        ? `it takes ${live} ms, against ${cached} ms from the API server's cache, so the API server reads every pod from etcd to answer it\n${COST} From Kubernetes 1.31, with etcd 3.4.31 or 3.5.13 or later, the API server answers from its cache, unless the feature gate ConsistentListFromCache is off.`
        : `it takes ${live} ms, and ${cached} ms even from the API server's cache, so the API server or the way to it is slow\n${COST} Check the API server's load, its flow control for the worker's account, and any proxy on the way.`;
    return { ...check, result: 'warning', message: why };
  } catch (error) {
    return { ...check, result: 'skipped', message: `it could not be timed: ${messageOf(error)}` };
  }
}
