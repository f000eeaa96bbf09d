import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';

/** How long and how often {@link until} asks. */
export interface UntilOptions {
  timeoutMs?: number;
  intervalMs?: number;
  signal?: AbortSignal;
}

type Falsy = false | 0 | '' | null | undefined;

/**
 * Asks `probe` until it gives something truthy, and returns that. A probe that throws has said "not yet".
 * The error on a timeout shows the last thing that it gave or threw.
 */
export async function until<T>(
  description: string,
  probe: () => T | Falsy | Promise<T | Falsy>,
  { timeoutMs = 60_000, intervalMs = 100, signal }: UntilOptions = {},
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (let pause = intervalMs / 4; ; pause *= 2) {
    let last: string;
    try {
      const value = await probe();
      if (value) return value;
      last = `gave ${inspect(value)}`;
    } catch (error) {
      last = `threw: ${error instanceof Error ? error.message : inspect(error)}`;
    }
    if (Date.now() > deadline) {
      throw new Error(`Waited ${timeoutMs / 1000} s in vain until ${description}. The last try ${last}`);
    }
    await sleep(Math.min(pause, intervalMs), undefined, { signal });
  }
}
