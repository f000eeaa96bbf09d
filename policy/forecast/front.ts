import { isQueued, isReboot, type Entry } from '../queue/entry.js';

/** A front that has grown for one round would otherwise slow all the others. */
const SHRINK = 0.98;
const GROW = 8;

/** Whether the entry can bear on a round only if selection gets as far as it. */
const onlyWaits = (entry: Entry): boolean =>
  isQueued(entry) && isReboot(entry) && !entry.urgent && !entry.backOff;

/** A forecast's queue, cut into a front and the rest. A round that went through all the entries would make it quadratic. */
export class Front {
  /** The entries behind the front, last first. They only wait. */
  readonly behind: Entry[] = [];
  /** How many entries the front should have. */
  private wanted = 1;

  constructor(public entries: Entry[]) {}

  get all(): Entry[] {
    return [...this.entries, ...this.behind.toReversed()];
  }

  get queueLength(): number {
    return this.entries.length + this.behind.length;
  }

  /** Moves entries between the front and the rest, until the front has the size that it should, or the `whole` queue. */
  fit(whole: boolean): void {
    const { entries, behind } = this;
    const needed = entries.findLastIndex((entry) => !onlyWaits(entry)) + 1;
    const size = Math.max(whole ? Infinity : this.wanted, needed);
    for (const entry of entries.splice(size).reverse()) behind.push(entry);
    for (const entry of behind.splice(Math.max(0, behind.length - (size - entries.length))).reverse())
      entries.push(entry);
  }

  /** To be called when a round has needed more entries than the front had. */
  grow(): void {
    this.wanted = GROW * this.entries.length;
  }

  /** To be called when it had enough. */
  shrink(): void {
    this.wanted = Math.ceil(this.wanted * SHRINK);
  }

  dropEnded(): void {
    this.entries = this.entries.filter(({ ending }) => !ending);
  }
}
