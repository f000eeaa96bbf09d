import { resolveAmount } from '../../values/amount.js';
import { listSome, type Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import type { Limit, InProgress, SelectionState } from './selection-state.js';

type Group = SelectionState['settings']['limits']['groups'][number];

export const groupsOf = ({ labels }: Node, { limits }: SelectionState['settings']): Record<string, string> =>
  Object.fromEntries(limits.groups.map(({ label }) => [label, labels[label] ?? '']));

/** So many nodes of a rack or zone at once, and so many racks or zones. Nodes without the label form one group. */
export const groupLimit: Limit = (state) => {
  const counts = state.settings.limits.groups.map((group) => new GroupCount(group, state));
  return {
    effect: 'passOver',
    holds: ({ node }) => {
      for (const count of counts) {
        const blocker = count.blocker(node);
        if (blocker) return blocker;
      }
      return undefined;
    },
    holdsAll: () => counts.some((count) => count.holdsAll()),
    note: ({ node }) => ({ groups: groupsOf(node, state.settings) }),
  };
};

/** What starting one node would take from another that waits: the last place in their group, or the last group. */
export function crowding(
  state: SelectionState,
): (node: Node, waiting: Node) => { place: boolean; group: boolean } {
  const counts = state.settings.limits.groups.map((group) => new GroupCount(group, state));
  return (node, waiting) => ({
    place: counts.some((count) => count.takesLastPlace(node, waiting)),
    group: counts.some((count) => count.takesLastGroup(node, waiting)),
  });
}

/** The nodes in progress and those that are parked, by their value of one label. */
class GroupCount {
  private readonly counts = new Map<string, number>();
  private counted = 0;
  /** Thousands of nodes share a few values, and an answer changes only when a node starts. */
  private readonly blockers = new Map<string, Blocker | undefined>();

  constructor(
    readonly group: Group,
    private readonly state: SelectionState,
  ) {
    for (const parked of state.parked) countIn(this.counts, this.groupOfEntry(parked));
  }

  groupOf({ labels }: Node): string {
    return labels[this.group.label] ?? '';
  }

  blocker(node: Node): Blocker | undefined {
    const [value, busy] = [this.groupOf(node), this.busy()];
    if (!this.blockers.has(value)) this.blockers.set(value, this.explain(value, busy));
    return this.blockers.get(value);
  }

  holdsAll(): boolean {
    const busy = this.busy();
    const { label, maxGroups = Infinity } = this.group;
    for (const value of this.state.survey.groupSizes(label).keys()) {
      const count = busy.get(value);
      if (count === undefined ? busy.size < maxGroups : count < this.most(value)) return false;
    }
    return true;
  }

  takesLastPlace(node: Node, waiting: Node): boolean {
    const value = this.groupOf(node);
    return value === this.groupOf(waiting) && (this.busy().get(value) ?? 0) + 1 >= this.most(value);
  }

  takesLastGroup(node: Node, waiting: Node): boolean {
    const values = new Set([this.groupOf(node), this.groupOf(waiting)]);
    const busy = this.busy();
    const fresh = [...values].filter((value) => !busy.has(value));
    return values.size > 1 && busy.size + fresh.length > (this.group.maxGroups ?? Infinity);
  }

  private most(value: string): number {
    const { label, maxConcurrent } = this.group;
    if (maxConcurrent === undefined) return Infinity;
    const size =
      typeof maxConcurrent === 'object' ? (this.state.survey.groupSizes(label).get(value) ?? 0) : 0;
    return resolveAmount(maxConcurrent, size, 1);
  }

  /** A rebooting node may be absent, or have come back without its labels yet. */
  private groupOfEntry({ entry, slot }: InProgress): string {
    const { label } = this.group;
    return this.state.cluster.nodes.get(entry.node)?.labels[label] ?? slot.groups[label] ?? '';
  }

  private parkedIn(isAmong: (value: string) => boolean): string[] {
    return this.state.parked
      .filter((each) => isAmong(this.groupOfEntry(each)))
      .map(({ entry }) => entry.node);
  }

  private busy(): ReadonlyMap<string, number> {
    const { out } = this.state;
    if (this.counted < out.length) {
      for (const started of out.slice(this.counted)) countIn(this.counts, this.groupOfEntry(started));
      this.counted = out.length;
      this.blockers.clear();
    }
    return this.counts;
  }

  private explain(value: string, busy: ReadonlyMap<string, number>): Blocker | undefined {
    const { label, maxGroups } = this.group;
    const named = (one: string): string => (one === '' ? `the nodes without ${label}` : `${label}=${one}`);
    const most = this.most(value);
    const parked = this.parkedIn((other) => other === value);
    if (parked.length >= most)
      return heldByParked(
        `${label}=${value}`,
        `limits.groups allows ${most} at once of ${named(value)}`,
        parked,
      );
    if ((busy.get(value) ?? 0) >= most) {
      const message = `limits.groups allows ${most} at once of ${named(value)}, and that many are in progress`;
      return { kind: 'Group', object: `${label}=${value}`, message };
    }
    const others = [...busy.keys()].filter((other) => other !== value).sort();
    if (others.length < (maxGroups ?? Infinity)) return undefined;
    const elsewhere = others.filter((other) => this.parkedIn((one) => one === other).length > 0);
    if (elsewhere.length >= (maxGroups ?? Infinity)) {
      const rule = `limits.groups allows ${maxGroups} of ${label} at once`;
      return heldByParked(
        label,
        rule,
        this.parkedIn((other) => other !== value),
      );
    }
    const message = `limits.groups allows ${maxGroups} of ${label} at once, and work is under way in ${listSome(others.map(named))}`;
    return { kind: 'Group', object: label, message };
  }
}

/** Unlike a wait for nodes in progress, this one does not pass by itself. */
const heldByParked = (object: string, rule: string, parked: string[]): Blocker => ({
  kind: 'MaxParked',
  object,
  message: `${rule}, which ${listSome(parked)} ${parked.length === 1 ? 'uses' : 'use'} up by being parked`,
  remedy: 'Unpark a node, or raise the limit.',
});

function countIn(counts: Map<string, number>, value: string): void {
  counts.set(value, (counts.get(value) ?? 0) + 1);
}
