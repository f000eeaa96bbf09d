import { resolveAmount } from '../amount.js';
import { listSome, type Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import type { Limit, Out, Round } from './situation.js';

type Group = Round['settings']['limits']['groups'][number];

/** So many nodes of a rack or zone at once, and so many racks or zones. Nodes without the label form one group. */
export const groupLimit: Limit = (round) => {
  const { groups } = round.settings.limits;
  const checks = groups.map((group) => groupCheck(group, round));
  return {
    holds: ({ node }) => {
      for (const check of checks) {
        const blocker = check(node.labels);
        if (blocker) return blocker;
      }
      return undefined;
    },
    note: ({ node }) => ({
      groups: Object.fromEntries(groups.map(({ label }) => [label, node.labels[label] ?? ''])),
    }),
  };
};

/** Whether having one node out counts against the other under `maxGroups`. */
export const keepsOut = (one: Node, other: Node, { settings }: Round): boolean =>
  settings.limits.groups.some(
    ({ label, maxGroups }) => maxGroups && one.labels[label] !== other.labels[label],
  );

function groupCheck(
  { label, maxConcurrent, maxGroups }: Group,
  { members, cluster, out }: Round,
): (labels: Record<string, string>) => Blocker | undefined {
  const sizes = new Map<string, number>();
  for (const { labels } of typeof maxConcurrent === 'object' ? members : [])
    sizes.set(labels[label] ?? '', (sizes.get(labels[label] ?? '') ?? 0) + 1);
  const named = (value: string): string =>
    value === '' ? `the nodes without ${label}` : `${label}=${value}`;
  // A rebooting node may be absent, or have come back without its labels yet.
  const valueOf = ({ entry, slot }: Out): string =>
    cluster.nodes.get(entry.node)?.labels[label] ?? slot.groups[label] ?? '';

  const blockerFor = (value: string): Blocker | undefined => {
    const busy = out.map(valueOf);
    const most =
      maxConcurrent === undefined ? Infinity : resolveAmount(maxConcurrent, sizes.get(value) ?? 0, 1);
    if (busy.filter((other) => other === value).length >= most) {
      const message = `limits.groups allows ${most} at once of ${named(value)}, and that many are in progress`;
      return { kind: 'Group', object: `${label}=${value}`, message };
    }
    const others = [...new Set(busy)].filter((other) => other !== value).sort();
    if (others.length < (maxGroups ?? Infinity)) return undefined;
    const message = `limits.groups allows ${maxGroups} of ${label} at once, and work is under way in ${listSome(others.map(named))}`;
    return { kind: 'Group', object: label, message };
  };

  // Thousands of nodes share a few values, and an answer changes only when a node starts.
  const known = new Map<string, { out: number; blocker: Blocker | undefined }>();
  return ({ [label]: value = '' }) => {
    if (known.get(value)?.out !== out.length)
      known.set(value, { out: out.length, blocker: blockerFor(value) });
    return known.get(value)?.blocker;
  };
}
