import type { Settings } from '../../settings/schema.js';
import type { Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import type { Fence } from '../marks/marks.js';

/**
 * Why a node is not up again by its own account, if it is not. Ready alone proves nothing: a node stays Ready
 * for a while after the command, and a fast one is never seen NotReady.
 */
export function notUp(
  name: string,
  node: Node | undefined,
  fence: Fence,
  { boot }: Settings,
): Blocker | undefined {
  const blocker = (message: string): Blocker => ({ kind: 'Boot', object: name, message });
  if (!node) return blocker('the node is not in the cluster, and has yet to register again');
  const comparable = fence.bootID !== '' && node.bootID !== '';
  const rebooted = comparable && node.bootID !== fence.bootID;
  if (!node.ready) return blocker(rebooted ? 'it has booted, and is not Ready yet' : 'it is down');
  const commandDecides = boot.command !== undefined && !(boot.newBootID && comparable);
  if (rebooted || commandDecides) return undefined;
  return blocker(
    node.bootID === ''
      ? 'it reports no boot ID, so nothing shows that it has rebooted'
      : 'it has not rebooted yet: its boot ID is unchanged',
  );
}
