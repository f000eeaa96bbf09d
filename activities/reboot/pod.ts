import type { V1Pod } from '@kubernetes/client-node';
import { REBOOT_POD } from '../../policy/drain/treatment.js';
import { messageOf } from '../../policy/errors.js';
import type { WorkerContext } from '../context.js';
import { isCancelRequested, type Step } from '../entry/step.js';
import { pathOf } from '../kube/paths.js';
import { leavingAfter } from './leaving.js';
import { POD_REQUEST, rebootPod, type PodSettings } from './pod-manifest.js';
import { deletePod, PodRun } from './pod-run.js';
import type { Rebooter } from './rebooter.js';

const NO_BOOT_ID =
  'could not be started: the node reports no boot ID, so nothing would keep the pod from running again after the reboot';

/** `reboot.pod`: a privileged pod on the node reboots its host. */
export function podRebooter(context: WorkerContext, settings: PodSettings): Rebooter {
  const { api, queue } = context;
  const leave = leavingAfter(context.stopping);

  async function cleanUp({ attempt: { ticket } }: Step): Promise<void> {
    const query = { labelSelector: `${REBOOT_POD}=${queue}`, fieldSelector: `spec.nodeName=${ticket.node}` };
    const path = pathOf('pods', { namespace: settings.namespace });
    const { items } = await api.list(path, (pod: V1Pod) => pod, { query });
    for (const pod of items) {
      if (pod.metadata?.annotations?.[POD_REQUEST] === ticket.request) await deletePod(context, pod);
    }
  }

  return {
    name: 'reboot.pod',
    cleanUp,
    async fire(step, node, fence) {
      if (!fence.bootID) return { kind: 'unstartable', problem: NO_BOOT_ID };
      const manifest = rebootPod(settings, queue, node, fence);
      const result = await new PodRun(context, step, node, manifest, leave).run();
      // A forced cancel does not wait for this call, and may have cleaned up before the pod was there.
      if (isCancelRequested()) {
        await cleanUp(step).catch((error) => step.log.warn(`a reboot pod is left: ${messageOf(error)}`));
      }
      return result;
    },
  };
}
