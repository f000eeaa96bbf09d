import type { Settings } from '../../settings/schema.js';
import { mostEffort, shareWhenRoomy } from '../room/effort.js';
import type { Selection } from '../selection/select.js';

/** All the rounds of a forecast together may spend as much effort on room as so many decisions. */
const DECISIONS = 4;

/**
 * In a large cluster that is nearly full, a close look at the room of every round would take many minutes. So once a
 * forecast has spent its effort, it takes room to let as many nodes go at once as it has so far.
 */
export class RoomPace {
  /** How many nodes had started when it stopped looking at room, if it has. */
  checkedFor: number | undefined;
  private readonly most: number;
  /** The same while room lets the slots fill. The work of such rounds is charged only in part. */
  private readonly mostWhenRoomy: number;
  private spent = 0;
  /** The rounds that ended with every slot in use or with a node held by room, and their nodes in progress. */
  private readonly limited = { rounds: 0, inProgress: 0 };
  /** Unknown until they have all been in use. */
  private slots = Infinity;

  /** `settings` are those for the next round. */
  constructor(
    public settings: Settings,
    nodes: number,
  ) {
    this.most = DECISIONS * mostEffort(nodes);
    this.mostWhenRoomy = this.most * shareWhenRoomy(nodes);
  }

  /** Whether it has stopped only because room was plentiful, and can afford a look at a round in which it may not be. */
  get mayLookAgain(): boolean {
    return this.checkedFor !== undefined && this.isRoomy && this.spent <= this.most;
  }

  /** How many nodes room has let go at once, on average. */
  private get allowed(): number | undefined {
    const { rounds, inProgress } = this.limited;
    return rounds > 0 ? Math.max(1, Math.round(inProgress / rounds)) : undefined;
  }

  private get isRoomy(): boolean {
    return (this.allowed ?? 0) >= this.slots;
  }

  note({ effort, blockers, queueBlockers, cutShort }: Selection, inProgress: number, started: number): void {
    const { settings, limited } = this;
    this.spent += effort;
    if (!settings.limits.keepRoom) return;
    // How many nodes room allows is known only once the slots have filled, which is worth some more effort.
    if (cutShort && this.spent <= 2 * this.most) return;
    const isFull = queueBlockers.some(({ object }) => object === 'limits.maxConcurrent');
    if (isFull) this.slots = inProgress;
    if (isFull || [...blockers.values()].some((own) => own.some(({ kind }) => kind === 'Room'))) {
      limited.rounds++;
      limited.inProgress += inProgress;
    }
    if (this.spent <= (this.isRoomy ? this.mostWhenRoomy : this.most)) return;
    this.checkedFor = started;
    const maxConcurrent = (this.isRoomy ? undefined : this.allowed) ?? settings.limits.maxConcurrent;
    this.settings = { ...settings, limits: { ...settings.limits, keepRoom: false, maxConcurrent } };
  }
}
