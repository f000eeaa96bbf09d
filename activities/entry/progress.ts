import { WorkflowNotFoundError } from '@temporalio/client';
import type { Logger } from 'pino';
import { activityUpdateSignal } from '../../contract/messages.js';
import { condense, sameBlockers, type Blocker } from '../../policy/blocker.js';
import type { Call } from '../../policy/drain/attempt.js';
import { messageOf } from '../../values/errors.js';
import { monotonic } from '../clock.js';
import type { WorkerContext } from '../context.js';
import { Pacer } from '../pacer.js';
import { entryHandle } from '../queue/entry-workflows.js';
import { timingOf } from './timing.js';

/** A wait shorter than this is not reported, since each report adds events to the entry's history and the queue's. */
const SETTLE = 500;
/** Every drain waits for its pods to stop, and most do so within this long. */
const PODS_STOP = 2000;
const EXCUSED_MARGIN = 5000;

/** Tells an entry's workflow what its activity waits for, when that changes and no more often. */
export class ProgressSender {
  commandStarted = false;
  /** What the activity waits for now, be it sent or not. */
  latest: Blocker[] = [];
  private excusedUntil: number | undefined;
  private sent: { blockers: Blocker[]; excusedUntil: number | undefined } | undefined;
  private timer: NodeJS.Timeout | undefined;
  /** Whether the timer is the longer one, for pods that are stopping. */
  private isPatient = false;
  private closed = false;
  private readonly pacer = new Pacer();

  constructor(
    private readonly context: WorkerContext,
    private readonly call: Call,
    private readonly log: Logger,
  ) {}

  set(blockers: readonly Blocker[], excusedUntil?: number): void {
    this.latest = condense(blockers);
    this.excusedUntil = excusedUntil;
    const isKnown =
      this.sent && sameBlockers(this.sent.blockers, this.latest) && this.sent.excusedUntil === excusedUntil;
    const onlyPods = blockers.length > 0 && blockers.every(({ kind }) => kind === 'Pod');
    const isRoutine = onlyPods && !this.sent && excusedUntil === undefined;
    if (this.closed || isKnown || (this.timer && (isRoutine || !this.isPatient))) return;
    const send = async (): Promise<void> => {
      this.isPatient = false;
      await this.send(this.latest);
      this.timer = undefined;
      this.set(this.latest, this.excusedUntil);
    };
    clearTimeout(this.timer);
    this.isPatient = isRoutine;
    const settle = this.isPatient ? PODS_STOP : SETTLE;
    this.timer = setTimeout(() => void send(), Math.max(settle, this.pacer.nextAt - monotonic()));
  }

  async send(blockers: Blocker[]): Promise<void> {
    const { temporal, settings, metricEvents } = this.context;
    const { spec, key, call } = this.call;
    if (blockers[0])
      this.log.info({ blockers: blockers.map(({ object }) => object) }, `waits: ${blockers[0].message}`);
    metricEvents.emit('blockers', blockers);
    try {
      const handle = entryHandle(this.context, spec);
      const { commandStarted, excusedUntil } = this;
      // A little more than the wait's own limit, so that the activity ends the wait, and not the workflow's timer.
      const excusedFor = excusedUntil && Math.max(0, excusedUntil - Date.now()) + EXCUSED_MARGIN;
      const update = { key, call, blockers, commandStarted, excusedFor, timing: timingOf(settings) };
      await temporal.withDeadline(Date.now() + 5000, () => handle.signal(activityUpdateSignal, update));
      this.sent = { blockers, excusedUntil };
      this.pacer.sent();
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) this.close();
      else this.log.warn(`could not report progress: ${messageOf(error)}`);
    }
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
  }
}
