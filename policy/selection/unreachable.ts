import { resolveAmount } from '../../values/amount.js';
import { listSome, type Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import { isDown } from '../membership.js';
import type { Candidate, SelectionState } from './selection-state.js';

interface UnreachableLimit {
  queue(): Blocker | undefined;
  holds(candidate: Omit<Candidate, 'entry'>): Blocker | undefined;
}

/** Nothing starts while too many members are down. A worker that is down itself may go: a reboot may cure it. */
export function unreachableLimit(
  {
    members,
    settings,
    out,
    parked = [],
    open = [],
  }: Pick<SelectionState, 'members' | 'settings'> &
    Partial<Pick<SelectionState, 'open' | 'parked'>> & {
      out: readonly { entry: { node: string } }[];
    },
  allDown: readonly Node[] = members.filter(isDown),
): UnreachableLimit {
  const most = resolveAmount(settings.limits.maxUnreachable, members.length, 0);
  const down = allDown
    .filter((node) => !parked.some(({ entry }) => entry.node === node.name))
    .sort((a, b) => (a.name < b.name ? -1 : 1));

  const blockerApartFrom = (name?: string): Blocker | undefined => {
    if (down.length <= most) return undefined;
    const others = down.filter(
      (node) => node.name !== name && !out.some(({ entry }) => entry.node === node.name),
    );
    const [first] = others;
    if (!first || others.length <= most) return undefined;
    const names = listSome(
      others.map((node) => (node.ready ? `${node.name} (left cordoned by the queue)` : node.name)),
    );
    const [is, are] = others.some(({ ready }) => ready) ? ['counts as', 'count as'] : ['is', 'are'];
    return {
      kind: 'Unreachable',
      object: first.name,
      message: `${names} ${others.length === 1 ? is : are} not Ready, and limits.maxUnreachable is ${most}`,
      remedy: first.ready
        ? `\`rebootq describe ${first.name}\` says why. Run \`kubectl uncordon ${first.name}\` if it is fit, or set it aside with \`rebootq park ${first.name}\`.`
        : open.some(({ node }) => node === first.name)
          ? `Repair ${first.name}, or raise the limit. It is queued already: see \`rebootq describe ${first.name}\`.`
          : `Repair ${first.name}, queue it for a reboot, set it aside with \`rebootq park ${first.name}\`, or raise the limit.`,
    };
  };

  let forHealthy: { out: number; blocker: Blocker | undefined } | undefined;
  const queue = (): Blocker | undefined => {
    if (forHealthy?.out !== out.length) forHealthy = { out: out.length, blocker: blockerApartFrom() };
    return forHealthy.blocker;
  };
  return {
    queue,
    holds: ({ node, controlPlane }) => {
      if (!isDown(node)) return queue();
      return controlPlane ? blockerApartFrom(node.name) : undefined;
    },
  };
}
