import type { V1Node } from '@kubernetes/client-node';
import { toNode, type Node } from '../../policy/cluster/node.js';
import { pathOf } from '../kube/paths.js';
import type { Pass } from './pass.js';

/** Reads a node live. Undefined if there is none. */
export async function readNode({ context, signal }: Pass, name: string): Promise<Node | undefined> {
  const raw = await context.api.get<V1Node>(pathOf('nodes', { name }), { signal });
  return raw && toNode(raw);
}

/** Reads each node once, however many suspects name it. A failure is kept too. */
export function liveNodes(pass: Pass): (name: string | undefined) => Promise<Node | undefined> {
  const asked = new Map<string, Promise<Node | undefined>>();
  return async (name) => {
    if (name === undefined) return undefined;
    if (!asked.has(name)) asked.set(name, readNode(pass, name));
    return asked.get(name);
  };
}
