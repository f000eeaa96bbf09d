// Many nodes that fail together have one cause, and it is not in the nodes.
import { formatAmount, resolveAmount } from '../../values/amount.js';
import { listSome, type Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import { isLeftCordoned, workOn } from '../marks/marks.js';
import { isMember } from '../membership.js';
import { needsPerson, holdsSlot, isReboot, mayStillEvict, type Entry } from '../queue/entry.js';
import { unhealthySince } from './faults.js';
import type { RepairInput } from './input.js';
import { pastRepairsOf, type MassFailure } from './memory.js';

/** Kubernetes rounds the time of a condition down to the second. */
const ROUNDING = 1000;

/** Whether the entry explains a fault that began at that time. A node that was down before its reboot is still down unasked. */
function explains(entry: Entry, since: number): boolean {
  if (entry.action === 'park') return true;
  if (since < entry.since - ROUNDING) return false;
  if (!isReboot(entry)) return entry.repair?.cause === undefined;
  return !needsPerson(entry) && (!mayStillEvict(entry) || entry.progress?.update !== undefined);
}

/** A failed repair in the midst of a mass failure must not pass for the end of it. */
function wasLeftDuringFailure({ name }: Node, { meta }: RepairInput): boolean {
  const failure = meta.repairs?.massFailure;
  if (!failure || failure.endedAt !== undefined) return false;
  return (pastRepairsOf(meta, name)?.at ?? -Infinity) >= failure.since;
}

/** The members that are unhealthy for no reason that the queue knows of. */
function unexplained(members: readonly Node[], input: RepairInput): Node[] {
  const holders = input.open.filter(holdsSlot);
  return members.filter((node) => {
    const since = unhealthySince(node, input.settings);
    if (since === undefined || node.neverReady || workOn(node) === 'park') return false;
    if (isLeftCordoned(node) && !wasLeftDuringFailure(node, input)) return false;
    return !holders.some((entry) => entry.node === node.name && explains(entry, since));
  });
}

function tooMany(
  failed: readonly Node[],
  members: readonly Node[],
  { settings }: RepairInput,
): Blocker | undefined {
  const { maxUnhealthy } = settings.repair;
  const judge = (among: string, isAmong: (node: Node) => boolean): Blocker | undefined => {
    const names = failed.filter(isAmong).map(({ name }) => name);
    if (names.length <= 1) return undefined;
    const size = members.filter(isAmong).length;
    if (names.length <= resolveAmount(maxUnhealthy, size, 0)) return undefined;
    return {
      kind: 'Brake',
      object: 'repair.maxUnhealthy',
      message: `${names.length} of the ${size} ${among} are unhealthy (${listSome(names.sort())}), and repair.maxUnhealthy is ${formatAmount(maxUnhealthy)}`,
      remedy: 'Look for a common cause. `rebootq repair` still works, and a parked node does not count.',
    };
  };
  let found = judge('members', () => true);
  for (const { label } of settings.limits.groups) {
    const valueOf = ({ labels }: Node): string => labels[label] ?? '';
    for (const value of [...new Set(failed.map(valueOf))].sort()) {
      const among = value === '' ? `nodes without ${label}` : `nodes with ${label}=${value}`;
      found ??= judge(among, (node) => valueOf(node) === value);
    }
  }
  return found;
}

const membersIn = ({ nodes, settings }: RepairInput): Node[] =>
  nodes.filter((node) => isMember(node, settings));

const judged = new WeakMap<RepairInput, Blocker | undefined>();

/** Says so if too many nodes are unhealthy now, among all members or in one group. One input is looked at once. */
export function massFailureBlocker(input: RepairInput): Blocker | undefined {
  if (judged.has(input)) return judged.get(input);
  const members = membersIn(input);
  const blocker = tooMany(unexplained(members, input), members, input);
  judged.set(input, blocker);
  return blocker;
}

/** What the queue is to remember of mass failures after this look. Nothing was watching just before `blindUntil`. */
export function trackMassFailure(
  input: RepairInput,
  isOn: boolean,
  blindUntil: number,
): MassFailure | undefined {
  const { meta, now } = input;
  const known = meta.repairs?.massFailure;
  const standing = known?.endedAt === undefined ? known : undefined;
  if (isOn) return standing ?? { since: now };
  if (standing) return { ...standing, endedAt: now };
  return missed(input, known?.endedAt ?? 0, blindUntil) ?? known;
}

/** The worker may have been behind the dead switch itself. Then only the times at which nodes came back tell of it. */
function missed(input: RepairInput, lastEnded: number, blindUntil: number): MassFailure | undefined {
  const { settings, now } = input;
  const matters = now - Math.max(0, ...settings.repair.auto.map((rule) => rule.for));
  if (blindUntil <= matters) return undefined;
  const members = membersIn(input);
  const failed = unexplained(members, input);
  const since = Math.min(...failed.map((node) => unhealthySince(node, settings) ?? Infinity));
  const after = Math.max(since, lastEnded, matters);
  const back = members.filter(
    (node) =>
      node.readySince > after &&
      node.readySince <= blindUntil &&
      unhealthySince(node, settings) === undefined,
  );
  if (back.length === 0 || !tooMany([...failed, ...back], members, input)) return undefined;
  return { since, endedAt: Math.max(...back.map(({ readySince }) => readySince)) };
}
