import { stepIn } from '../../dist/sandbox/simulator/repair-steps.js';

/** How each of a machine's commands is named, by the method that answers it. */
const COMMANDS = {
  command: () => 'the reboot command',
  update: () => 'the update',
  repair: ({ args }) => `repair step ${stepIn(args).step}`,
};

/** Records a run's writes and commands, and kills the worker at one of them. */
export class Trap {
  /** What has taken effect, in order. A name that comes again gets `#2`, `#3` and so on. */
  recording = [];
  /** Set at the kill: the names of all that the worker had sent by then, and that may have taken effect. */
  sentBeforeKill;
  #sent = [];
  #counts = new Map();
  #point;
  #kill;

  /** `point` is `{ when, write }`, or undefined for a clean run. `kill` must stop the worker before it first awaits. */
  constructor(point, kill) {
    this.#point = point;
    this.#kill = kill;
  }

  /** To be awaited when a write leaves the worker. Resolves to whether it may go on. */
  async before(name) {
    if (await this.#springs('before', this.#next(name))) return false;
    this.#sent.push(name);
    return true;
  }

  /** To be awaited when a write has taken effect, before its reply. */
  async after(name) {
    const write = this.#next(name);
    this.#counts.set(name, (this.#counts.get(name) ?? 0) + 1);
    this.recording.push(write);
    await this.#springs('after', write);
  }

  /** A command that is stopped here never reaches the machine, which then cannot tell it from one that was never started. */
  guard(machine, short) {
    for (const [method, what] of Object.entries(COMMANDS)) {
      const answer = machine[method].bind(machine);
      machine[method] = async (call) => {
        const name = `run ${what(call)} on ${short}`;
        if (!(await this.before(name))) return { code: 255 };
        const reply = await answer(call);
        await this.after(name);
        return reply;
      };
    }
  }

  #next(name) {
    const nth = (this.#counts.get(name) ?? 0) + 1;
    return nth > 1 ? `${name} #${nth}` : name;
  }

  async #springs(when, write) {
    if (this.sentBeforeKill || this.#point?.when !== when || this.#point.write !== write) return false;
    this.sentBeforeKill = [...this.#sent];
    await this.#kill();
    return true;
  }
}
