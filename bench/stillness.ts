import { setTimeout as sleep } from 'node:timers/promises';
import { entryWorkflowId, queueWorkflowId } from '../contract/names.js';
import { IDLE_AFTER } from '../policy/queue/decision.js';
import { until } from '../sandbox/until.js';
import { seconds, type Verdict } from './figures.js';
import type { Rig } from './rig.js';

/** How long the histories must have been still for a queue to count as having come to rest. */
const REST = 4000;

/** What a queue did while nothing happened. */
export interface Stillness {
  requests: number;
  events: number;
}

/** The length of the histories of the queue and of these entries. */
async function eventsOf({ queue, temporal }: Rig, entries: string[]): Promise<number> {
  const ids = [queueWorkflowId(queue), ...entries.map((name) => entryWorkflowId(queue, name))];
  const workflows = await Promise.all(ids.map((id) => temporal.workflow.getHandle(id).describe()));
  return workflows.reduce((sum, { historyLength }) => sum + historyLength, 0);
}

/** Counts the queue's requests, and the new events of its and these entries' workflows, for so long. */
export async function watchFor(rig: Rig, entries: string[], ms: number): Promise<Stillness> {
  const [before, audit] = [await eventsOf(rig, entries), rig.audit.fromNow()];
  await sleep(ms);
  return { requests: await audit.count(), events: (await eventsOf(rig, entries)) - before };
}

/** Waits until the queue has come to rest. It then records once more, that it is idle, and that is waited for too. */
export async function untilAtRest(rig: Rig, entries: string[]): Promise<void> {
  const isStill = async (): Promise<boolean> => {
    const { requests, events } = await watchFor(rig, entries, REST);
    return requests + events === 0;
  };
  await until('the queue is at rest', isStill, { timeoutMs: 180_000 });
  await sleep(IDLE_AFTER);
}

/** Lets a queue come to rest, and then watches it. */
export async function stillness(rig: Rig, entries: string[], ms: number): Promise<Stillness> {
  await untilAtRest(rig, entries);
  return watchFor(rig, entries, ms);
}

export function stillVerdict(measure: string, { requests, events }: Stillness, ms: number): Verdict {
  const figure = `${requests} requests and ${events} events in ${seconds(ms, 0)}`;
  return [measure, 'no polling, still histories', figure, requests + events === 0];
}
