import assert from 'node:assert/strict';
import { runJanitor } from '../../dist/client/janitor.js';

/** An interval at which no Schedule fires during a test. */
export const NEVER = '8760h';

/** Runs a pass, and gives its outcomes. */
export async function pass(s, name, options) {
  return (await runJanitor(await s.temporalClient(), s.queue, name, { requestTimeout: 30_000, ...options }))
    .outcomes;
}

/** Outcomes as `action: reason`, by the object's name. Nodes go by their short names. */
export const byName = (s, outcomes) =>
  Object.fromEntries(
    outcomes.map(({ object, action, reason }) => [
      object.split('/').at(-1).replace(`${s.id}-`, ''),
      `${action}: ${reason}`,
    ]),
  );

/** Checks each named outcome against its pattern, and that nothing else was changed or failed. */
export function assertOutcomes(s, outcomes, expected) {
  const found = byName(s, outcomes);
  for (const name of new Set([...Object.keys(expected), ...Object.keys(found)])) {
    assert.match(
      found[name] ?? 'nothing',
      expected[name] ?? /^skipped/,
      `${name} in ${JSON.stringify(found, null, 2)}`,
    );
  }
}

/** Matches a request to the API proxy by its method and the end of its path. */
export const request = (method, end) => (made) =>
  made.method === method && made.url.split('?')[0].endsWith(end);
