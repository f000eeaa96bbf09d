import { condition, getExternalWorkflowHandle, isCancellation, sleep } from '@temporalio/workflow';
import { desiredStateSignal } from '../../contract/messages.js';
import { entryWorkflowId } from '../../contract/names.js';
import type { Delivery } from '../../contract/stored-state.js';
import { listSome } from '../../policy/blocker.js';
import { entryName, holdsSlot, inOrder, runKey, specOf, type Entry } from '../../policy/queue/entry.js';
import type { QueueState } from '../../policy/queue/queue-state.js';
import { syncEntries } from '../activities.js';

const BATCH = 40;
const RETRY = { soonest: 500, latest: 10_000 };

/** Gets each entry's workflow started, and keeps it supplied with its latest desired state. */
export class EntrySync {
  private readonly underWay = new Set<Entry>();
  /** Entries whose workflow ID was in use at the last try. They wait here, so that they delay no other. */
  private readonly resting = new Set<Entry>();

  constructor(
    private readonly name: string,
    private readonly queue: QueueState,
  ) {}

  run(): Promise<never> {
    return Promise.race([this.serveHolders(), this.serveOthers(), this.wakeResting()]);
  }

  /** Entries in progress are each served at once, and never wait behind thousands that are being started. */
  private async serveHolders(): Promise<never> {
    const due = (): Entry[] => [...this.queue.holders].filter((entry) => this.isDue(entry));
    let failure: Error | undefined;
    for (;;) {
      await condition(() => failure !== undefined || due().length > 0);
      if (failure) throw failure;
      for (const entry of due()) this.deliver([entry]).catch((error: Error) => (failure = error));
    }
  }

  /** The rest go in batches: endings first, then from the head of the queue. */
  private async serveOthers(): Promise<never> {
    const isDue = (entry: Entry): boolean => this.isDue(entry) && !holdsSlot(entry);
    const anyDue = (): boolean => {
      for (const entry of this.queue.unsent) if (isDue(entry)) return true;
      return false;
    };
    for (;;) {
      await condition(anyDue);
      const due = [...this.queue.unsent]
        .filter(isDue)
        .sort((a, b) => this.urgency(a) - this.urgency(b) || inOrder(a, b));
      // Two entries of one name share a workflow ID, so only the first goes in this batch.
      const batch = due
        .slice(0, BATCH)
        .filter((entry, i) => due.findIndex((other) => entryName(other) === entryName(entry)) === i);
      if (batch.length > 0) await this.deliver(batch);
    }
  }

  private async wakeResting(): Promise<never> {
    for (let pause = RETRY.soonest; ; pause = Math.min(2 * pause, RETRY.latest)) {
      const before = Date.now();
      await condition(() => this.resting.size > 0);
      if (Date.now() - before > RETRY.latest) pause = RETRY.soonest;
      await sleep(pause, { summary: 'Wait for ended entries to close their workflows' });
      this.resting.clear();
    }
  }

  private isDue(entry: Entry): boolean {
    return this.queue.unsent.has(entry) && !this.underWay.has(entry) && !this.resting.has(entry);
  }

  /** An ending that the node's next entry waits for, then other endings, then workflows that the UI lacks, then the rest. */
  private urgency(entry: Entry): number {
    const { ending, workflow } = entry;
    if (ending && workflow === 'started')
      return this.queue.open.get(entryName(entry))?.workflow === 'idInUse' ? 0 : 1;
    return workflow === 'started' ? 3 : 2;
  }

  private async deliver(entries: Entry[]): Promise<void> {
    const { queue } = this;
    const deliveries = entries.map((entry): Delivery => {
      this.underWay.add(entry);
      const started = entry.workflow === 'started';
      return { spec: specOf(entry), desired: queue.desiredState(entry), started, progress: entry.progress };
    });
    const inUse = await this.send(deliveries);
    entries.forEach((entry, i) => {
      this.underWay.delete(entry);
      const sent = deliveries[i]?.desired;
      if (sent?.key !== runKey(entry, entry.generation)) return;
      if (inUse.includes(entry.index)) return this.rest(entry);
      if (entry.workflow === 'idInUse') queue.reselect();
      entry.workflow = 'started';
      entry.sync.sentRev = Math.max(entry.sync.sentRev, sent.rev);
      queue.touch(entry);
    });
  }

  /** An entry in progress is signalled from here, which is quicker than through an activity. */
  private async send(deliveries: Delivery[]): Promise<number[]> {
    const [first] = deliveries;
    if (first?.started && first.desired.hasSlot) {
      const workflow = getExternalWorkflowHandle(entryWorkflowId(this.name, entryName(first.spec)));
      await workflow.signal(desiredStateSignal, first.desired).catch((error: unknown) => {
        // Any other error means that the workflow has closed. The audit finds out how.
        if (isCancellation(error)) throw error;
      });
      return [];
    }
    const verb = deliveries.every(({ started }) => started) ? 'Update' : 'Start';
    const summary = `${verb} the entries for ${listSome(deliveries.map(({ spec }) => spec.node))}`;
    return syncEntries.executeWithOptions({ summary }, [deliveries]);
  }

  private rest(entry: Entry): void {
    this.resting.add(entry);
    if (entry.workflow === 'idInUse') return;
    entry.workflow = 'idInUse';
    // An entry that has never had a workflow has put nothing on its node, so another node can have its slot.
    if (holdsSlot(entry) && entry.generation === 0) this.queue.setSlot(entry, undefined);
    this.queue.touch(entry);
    this.queue.reselect();
  }
}
