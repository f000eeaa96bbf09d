import type { Node } from '../../policy/cluster/node.js';
import { readNode } from '../kube/nodes.js';
import type { Pass } from './pass.js';

/** Reads each node once, however many suspects name it. A failure is kept too. */
export function liveNodes({
  context,
  signal,
}: Pass): (name: string | undefined) => Promise<Node | undefined> {
  const asked = new Map<string, Promise<Node | undefined>>();
  return async (name) => {
    if (name === undefined) return undefined;
    if (!asked.has(name)) asked.set(name, readNode(context.api, name, signal));
    return asked.get(name);
  };
}
