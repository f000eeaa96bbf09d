import assert from 'node:assert/strict';

const PATIENCE = { timeoutMs: 150_000 };

const RAISES_FENCE = /sets rebootq\/(fence|update|repair)(?!.*(ended|beat))/;

const blockerOf = ({ blockers }, kind) => blockers.find((blocker) => blocker.kind === kind);

/**
 * Follows entries to their ends, and does what the operating guide says for a node that is held. A hold is right only
 * as the price of promise 2, so each must be explained by what the killed worker had sent.
 */
export class Operator {
  /** What the crash has cost, beyond time. */
  prices = [];
  #s;
  #trap;

  constructor(s, trap) {
    this.#s = s;
    this.#trap = trap;
  }

  until(description, probe) {
    return this.#s.until(description, probe, PATIENCE);
  }

  async seeRebooted(node) {
    const s = this.#s;
    const isHeld = (entry) => entry.overdue || blockerOf(entry, 'UpdateFailed');
    let entry = await this.#untilEntry(node, 'reboot', isHeld);
    if (entry.status !== 'dequeued') {
      await this.#retry(node, entry);
      entry = await this.#untilEntry(node, 'reboot');
    }
    assert.equal(
      entry.outcome,
      'rebooted',
      `the entry ended as ${entry.outcome}: ${entry.steps.at(-1).note}`,
    );
    assert.equal(s.machine(node).boots, 1, `the machine has booted ${s.machine(node).boots} times`);
  }

  async seeParked(node) {
    const { status, outcome } = await this.#untilEntry(node, 'park', (entry) => entry.status === 'parked');
    assert.equal(status, 'parked', `the park ended as ${outcome}`);
    assert.ok(await this.#s.isCordoned(node), 'the parked node is not cordoned');
  }

  async seeUnparked(node) {
    const { outcome } = await this.#untilEntry(node, 'park');
    assert.equal(outcome, 'unparked', `the park ended as ${outcome}`);
  }

  /** Only the last of `steps` makes the node healthy. */
  async seeRepaired(node, steps) {
    const s = this.#s;
    const entry = await this.#untilEntry(node, 'repair');
    const lost = Number(/step (\d+)/.exec(this.#fenceWithoutCommand() ?? '')?.[1]);
    const ran = s.machine(node).repairSteps.map(({ step }) => step);
    // A command that had just been started may have outlived its worker.
    const wanted = steps.filter((step) => step !== lost || ran.includes(step));
    assert.deepEqual(ran, wanted, `the machine got the steps [${ran}], and not [${wanted}]`);
    const notes = entry.steps.map(({ note }) => note).join('; ');
    if (wanted.length < steps.length) {
      assert.match(
        notes,
        new RegExp(`step ${lost} lost its worker`),
        `nothing tells of the lost step: ${notes}`,
      );
      this.prices.push(`step ${lost} was not run`);
    }
    if (ran.includes(steps.at(-1)))
      return assert.equal(entry.outcome, 'repaired', `the repair ended as ${entry.outcome}: ${notes}`);

    assert.equal(entry.outcome, 'failed', `the repair ended as ${entry.outcome}: ${notes}`);
    const { spec, metadata } = await s.node(node);
    const marks = (await s.witness.marks()).get(node);
    assert.ok(
      spec.unschedulable && metadata.annotations['rebootq/left-cordoned'],
      'no reason is on the node',
    );
    assert.deepEqual(
      marks,
      ['cordon', 'annotation rebootq/left-cordoned'],
      `the node was left with ${marks}`,
    );
    s.allow({ abandoned: [node] });
    this.prices.push('the node was left cordoned, with the reason');
  }

  /** The fence that the killed worker had sent last, unless its command followed. */
  #fenceWithoutCommand() {
    const last = this.#lastSent((name) => RAISES_FENCE.test(name) || name.startsWith('run '));
    return RAISES_FENCE.test(last) ? last : undefined;
  }

  #lastSent(test) {
    return this.#trap.sentBeforeKill?.findLast(test) ?? '';
  }

  async #retry(node, entry) {
    const s = this.#s;
    const said = entry.blockers.map(({ message }) => message).join('; ');
    if (entry.overdue) {
      const isExplained =
        this.#fenceWithoutCommand()?.includes('rebootq/fence') && s.machine(node).commands.length === 0;
      assert.ok(isExplained, `the node is overdue, though its worker did not die at its fence: ${said}`);
      assert.equal(
        (await (await s.client()).status()).state,
        'halted',
        'an overdue node did not halt the queue',
      );
    } else {
      // The end of the update may have been sent, and not have arrived.
      const isExplained = this.#lastSent((name) => /sets rebootq\/(update|fence)/.test(name)).includes(
        'update',
      );
      const wasRecorded = this.#trap.recording.some(
        (name) => /update \(ended/.test(name) && this.#trap.sentBeforeKill?.includes(name),
      );
      assert.ok(
        isExplained && !wasRecorded,
        `the update failed, though its worker did not die during it: ${said}`,
      );
      assert.match(said, /lost its worker/, `the entry does not say why the update failed: ${said}`);
    }
    const { remedy = '' } = blockerOf(entry, entry.overdue ? 'Overdue' : 'UpdateFailed') ?? {};
    assert.ok(remedy.includes(`rebootq retry ${node}`), `the entry does not say what to do: ${said}`);
    assert.ok(await s.isCordoned(node), 'the node is held, and is not cordoned');
    this.prices.push(
      `${entry.overdue ? 'overdue' : 'the update counted as failed'}, until \`rebootq retry\``,
    );
    const queue = await s.client();
    await queue.retry([node]);
    await this.until('the queue runs again', async () => {
      const { state } = await queue.status();
      if (state !== 'running') await queue.resume();
      return state === 'running';
    });
  }

  #untilEntry(node, action, isWanted = () => false) {
    const probe = async () => {
      const entry = await this.#s.entry(node, action);
      const { status, steps, blockers } = entry;
      // The queue may hear of the end before the entry's own steps show it.
      if ((status === 'dequeued' && steps.at(-1)?.status === status) || isWanted(entry)) return entry;
      throw new Error(`it is ${[status, ...blockers.map(({ message }) => message)].join('; ')}`);
    };
    return this.#s.until(`the ${action} of ${node} gets further`, probe, { ...PATIENCE, intervalMs: 4000 });
  }
}
