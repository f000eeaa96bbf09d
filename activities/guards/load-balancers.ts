import { setTimeout as sleep } from 'node:timers/promises';
import { timestamp } from '../../policy/blocker.js';
import type { Node } from '../../policy/cluster/node.js';
import { ownMark } from '../../policy/drain/attempt.js';
import { EXCLUDE_FROM_LOAD_BALANCERS } from '../../policy/marks/marks.js';
import { excludePatch } from '../../policy/marks/patches.js';
import { patchNode, readNode } from '../kube/nodes.js';
import type { GuardFactory } from './guard.js';

/** `drain.leaveLoadBalancers`: connections move away before the pods do. The label comes off with the cordon. */
export const loadBalancerGuard: GuardFactory = ({ settings, api, queue }) => {
  const wait = settings.drain.leaveLoadBalancers;
  if (wait === undefined) return undefined;
  return {
    beforeEvictions: async ({ attempt, signal, waitFor }, read) => {
      let node: Node | undefined = read;
      let mark = ownMark(node, queue, attempt);
      while (node && mark && !(EXCLUDE_FROM_LOAD_BALANCERS in node.labels)) {
        node =
          (await patchNode(api, node, excludePatch(mark, Date.now()), signal)) ??
          (await readNode(api, node.name, signal));
        mark = node && ownMark(node, queue, attempt);
      }
      const until = mark?.excludedAt === undefined ? 0 : mark.excludedAt + wait;
      if (until <= Date.now()) return undefined;
      waitFor([
        {
          kind: 'LoadBalancer',
          object: read.name,
          message: `it is leaving the load balancers, until ${timestamp(until)}`,
        },
      ]);
      await sleep(until - Date.now(), undefined, { signal });
      return undefined;
    },
  };
};
