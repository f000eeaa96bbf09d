import { condition, setHandler } from '@temporalio/workflow';
import { nodeChangedSignal } from '../../../contract/messages.js';
import type { Parked } from '../../../policy/park.js';
import { keepParked, parkNode, readMarks, unparkNode } from '../../activities.js';
import { historyIsLong } from '../../history.js';
import type { Action, ActionResult } from '../action.js';
import { Drain, STOPPED } from '../drain.js';
import type { EntryRun } from '../entry-run.js';
import { continueAsNew, MAX_ENTRY_HISTORY } from '../publish.js';
import { supervise } from '../supervise.js';

/** Drains the node, and keeps it cordoned until a person returns it. No command runs. */
export const parkAction: Action = { run: park, resume: park };

async function park(entry: EntryRun): Promise<ActionResult> {
  const { node } = entry.spec;
  const drain = new Drain(entry);
  const marks = await readMarks.executeWithOptions({ summary: `Read the marks on ${node}` }, [
    entry.nextCall(),
  ]);
  if (marks.kind !== 'read') return drain.resultOf(marks);
  if (!marks.parked) {
    const interruption = (await drain.cordonAndProbe()) ?? (await empty(entry, drain));
    if (interruption) return drain.resultOf(interruption);
  }
  const { daemons } = drain.evidence();
  const { parked, blockers } = await parkNode.executeWithOptions({ summary: `Mark ${node} as parked` }, [
    { ...entry.nextCall(), daemons },
  ]);
  entry.enterPhase('parked');
  entry.waitFor(blockers);
  await stayParked(entry, parked);
  return unpark(entry, parked);
}

async function empty(entry: EntryRun, drain: Drain): ReturnType<Drain['evict']> {
  if (!drain.isBeyondDrain) return drain.evict();
  await drain.askToLeave();
  return entry.mustStop ? STOPPED : undefined;
}

/** Returns when a person has asked for the node back. */
async function stayParked(entry: EntryRun, parked: Parked): Promise<void> {
  const { spec } = entry;
  const dueAt = (): number | undefined => (spec.dueAt === entry.progress.pastDue ? undefined : spec.dueAt);
  while (!entry.cancel) {
    const { poweredOff } = spec;
    const { late } = await supervise(
      () => keepAfterEachChange(entry, parked),
      () =>
        entry.cancel !== undefined ||
        spec.poweredOff?.at !== poweredOff?.at ||
        historyIsLong(MAX_ENTRY_HISTORY),
      { at: dueAt, summary: 'Post a notice if the node is still parked' },
    );
    if (late) {
      entry.note('it is still parked after the time that was given with --for');
      entry.report({ pastDue: spec.dueAt });
    }
    if (historyIsLong(MAX_ENTRY_HISTORY)) await continueAsNew(entry);
  }
}

/** A park may last for months, so no activity runs between the changes of which the workers tell. */
async function keepAfterEachChange(entry: EntryRun, parked: Parked): Promise<never> {
  const summary = `Keep ${entry.spec.node} cordoned`;
  let changed: boolean;
  setHandler(nodeChangedSignal, () => void (changed = true));
  for (;;) {
    changed = false;
    entry.waitAlone(await keepParked.executeWithOptions({ summary }, [{ ...entry.nextCall(), parked }]));
    await condition(() => changed);
  }
}

async function unpark(entry: EntryRun, parked: Parked): Promise<ActionResult> {
  const summary = `Wait until ${entry.spec.node} and its DaemonSets are Ready`;
  while (!entry.isForced) {
    const { result } = await supervise(
      () => unparkNode.executeWithOptions({ summary }, [{ ...entry.nextCall(), parked }]),
      () => entry.isForced || historyIsLong(MAX_ENTRY_HISTORY),
    );
    if (result)
      return { kind: 'returned', ending: { outcome: 'unparked', note: entry.cancel?.reason ?? '' } };
    if (!entry.isForced) await continueAsNew(entry);
  }
  const why = [entry.cancel?.reason, 'the node was not seen to be fit for service']
    .filter(Boolean)
    .join('; ');
  return { kind: 'leftOut', ending: { outcome: 'cancelled', note: `left cordoned: ${why}` } };
}
