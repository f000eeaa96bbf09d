import type { Pool } from '../../settings/schema.js';
import { resolveAmount } from '../../values/amount.js';
import type { Node } from '../cluster/node.js';
import { poolOf } from '../pools.js';
import type { Limit, SelectionState } from './selection-state.js';

/** How many of the pool's nodes may be in progress. */
export function slotsOfPool(
  pool: Pool,
  { members, settings }: Pick<SelectionState, 'members' | 'settings'>,
): number {
  const { maxConcurrent } = pool;
  if (typeof maxConcurrent !== 'object') return maxConcurrent ?? Infinity;
  return resolveAmount(maxConcurrent, members.filter((node) => poolOf(node, settings) === pool).length, 1);
}

/** The slots that each pool has, and has left. */
export class PoolSlots {
  /** By pool: its nodes among the first `counted` in progress. Thousands of nodes ask, and few start. */
  private readonly used = new Map<string, number>();
  private counted = 0;

  constructor(private readonly state: SelectionState) {}

  of(pool: Pool): number {
    const { maxConcurrent, name } = pool;
    if (typeof maxConcurrent !== 'object') return maxConcurrent ?? Infinity;
    return resolveAmount(maxConcurrent, this.state.survey.poolSizes.get(name) ?? 0, 1);
  }

  left(pool: Pool): number {
    if (pool.maxConcurrent === undefined) return Infinity;
    for (; this.counted < this.state.out.length; this.counted++) {
      const started = this.state.out[this.counted];
      const name = started?.slot.pool ?? '';
      this.used.set(name, (this.used.get(name) ?? 0) + 1);
    }
    return this.of(pool) - (this.used.get(pool.name) ?? 0);
  }

  /** Whether starting one node would take the last slot of a pool from another that waits. */
  takesLast(node: Node, waiting: Node): boolean {
    const pool = poolOf(node, this.state.settings);
    return pool !== undefined && pool === poolOf(waiting, this.state.settings) && this.left(pool) <= 1;
  }
}

/** A pool's `maxConcurrent`. It also fixes the pool of a node that starts. */
export const poolLimit: Limit = (state) => {
  const slots = new PoolSlots(state);
  return {
    effect: 'passOver',
    holds: ({ node }) => {
      const pool = poolOf(node, state.settings);
      if (!pool || slots.left(pool) > 0) return undefined;
      const message = `pool ${pool.name} allows ${slots.of(pool)} at once, and that many are in progress`;
      return { kind: 'Pool', object: pool.name, message };
    },
    holdsAll: () => {
      const { pools } = state.settings;
      const isFull = (name: string): boolean =>
        pools.some((pool) => pool.name === name && slots.left(pool) <= 0);
      return pools.length > 0 && [...state.survey.poolSizes.keys()].every(isFull);
    },
    note: ({ node }) => {
      const pool = poolOf(node, state.settings);
      return pool ? { pool: pool.name } : {};
    },
  };
};
