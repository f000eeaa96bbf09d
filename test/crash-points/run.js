// One run of a scenario, on either form's rig. A rig has `open(options)`, which gives a scenario's fixture,
// `tap(s, trap)`, which shows the trap the worker's writes, and `startWorker(s)`.
import { postMortem } from '../harness/verdict.js';
import { Operator } from './operator.js';
import { Trap } from './trap.js';

/** The crash points of a recording: one on each side of each write. */
export const pointsOf = (recording) =>
  recording.flatMap((write) => ['before', 'after'].map((when) => ({ when, write })));

/**
 * Plays a scenario, with the worker killed at `point` if one is given. `faults` has a line for each broken promise and
 * for a wrong end. A run that is not `reached` has shown nothing about its point.
 */
export async function runScenario(rig, { options, prepare, play }, point) {
  const s = await rig.open(options);
  try {
    const trap = new Trap(point, async () => {
      await s.workers.at(-1).kill();
      await rig.startWorker(s);
    });
    await rig.tap(s, trap);
    for (const [short, node] of Object.entries(s.names)) trap.guard(s.machine(node), short);
    await prepare(s);
    await (await rig.startWorker(s)).ready();

    const operator = new Operator(s, trap);
    const faults = [];
    const note = (error) => faults.push(...linesOf(error));
    await play(s, operator, s.names)
      .then(() => seeAllWell(s, operator))
      .catch(note);
    await s.verify().catch(note);
    return {
      faults,
      reached: trap.sentBeforeKill !== undefined,
      recording: [...trap.recording],
      prices: operator.prices,
      log: faults.length > 0 ? [...trap.recording, postMortem(s)].join('\n') : '',
    };
  } finally {
    await s.close();
  }
}

/** The witness excuses the marks of an open entry, and does not count an app that is down as a broken promise. */
async function seeAllWell(s, operator) {
  const queue = await s.client();
  await operator.until('no entry is open', async () => (await queue.list()).length === 0);
  const { state } = await queue.status();
  // A repair that fails may stop the queue, and is to leave its node cordoned.
  if (state !== 'running' && !s.rules.abandoned) throw new Error(`the queue was left ${state}`);
  const down = [...s.witness.apps.down().keys()];
  if (down.length > 0) throw new Error(`these apps went down: ${down.join(', ')}`);
}

/** The witness gives a line for each breach. An assertion's lines after its first only repeat it. */
function linesOf({ message }) {
  const [first, ...rest] = message.split('\n');
  const breaches = rest.filter((line) => line.startsWith('Promise '));
  return breaches.length > 0 ? breaches : [first];
}
