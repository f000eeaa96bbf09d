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
  /** The same while room has always let the slots fill. The work of such rounds is charged only in part. */
  private readonly mostWhenRoomy: number;
  private spent = 0;
  /** How many nodes were in progress, in each round in which room held one. */
  private readonly allowed: number[] = [];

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
    return this.checkedFor !== undefined && this.allowed.length === 0 && this.spent <= this.most;
  }

  note({ effort, blockers, queueBlockers, cutShort }: Selection, inProgress: number, started: number): void {
    const { settings, allowed } = this;
    this.spent += effort;
    if (!settings.limits.keepRoom) return;
    // How many nodes room allows is known only once the slots have filled, which is worth some more effort.
    if (cutShort && this.spent <= 2 * this.most) return;
    const hasFreeSlot = !queueBlockers.some(({ object }) => object === 'limits.maxConcurrent');
    if (hasFreeSlot && [...blockers.values()].some((own) => own.some(({ kind }) => kind === 'Room')))
      allowed.push(inProgress);
    if (this.spent <= (hasFreeSlot || allowed.length > 0 ? this.most : this.mostWhenRoomy)) return;
    this.checkedFor = started;
    const mean = Math.round(allowed.reduce((sum, count) => sum + count, 0) / allowed.length);
    const maxConcurrent = allowed.length > 0 ? Math.max(1, mean) : settings.limits.maxConcurrent;
    this.settings = { ...settings, limits: { ...settings.limits, keepRoom: false, maxConcurrent } };
  }
}
