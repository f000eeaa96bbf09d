const BURST = 20;
const REFILL = 10_000;

/** Lets news through at once, until it flaps. From then on a history grows by a few events a minute. */
export class Pacer {
  private debtUntil = 0;

  /** The earliest time for the next message. */
  get nextAt(): number {
    return this.debtUntil - BURST * REFILL;
  }

  sent(): void {
    this.debtUntil = Math.max(this.debtUntil, Date.now()) + REFILL;
  }
}
