const RETRY_MS = 200;

/** Runs a step when poked, never twice at once, and again after a failure or the delay that it returns. */
export class Reconciler {
  #timer: NodeJS.Timeout | undefined;
  #running = false;
  #poked = false;
  #stopped = false;

  constructor(private readonly step: () => Promise<number | void>) {}

  poke(): void {
    this.#poked = true;
    if (!this.#running) void this.#run();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  async #run(): Promise<void> {
    this.#running = true;
    let delay: number | void = undefined;
    while (this.#poked && !this.#stopped) {
      this.#poked = false;
      clearTimeout(this.#timer);
      delay = await this.step().catch((error: unknown) => {
        // Failed calls carry a code. Anything else is a bug, and must be seen.
        if ((error as { code?: unknown }).code === undefined) throw error;
        return RETRY_MS;
      });
    }
    this.#running = false;
    if (this.#stopped || typeof delay !== 'number' || delay === Infinity) return;
    this.#timer = setTimeout(() => this.poke(), delay);
  }
}
