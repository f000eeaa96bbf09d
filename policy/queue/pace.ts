// How long the queue itself takes to fill a slot. A forecast adds that to each node.
const MAX_HAND_OVERS = 30;
/** No decision takes this long. A wait whose blockers stay the same, such as a pause, can pass with none. */
const LONGEST = 5000;

export interface Pace {
  /** When a slot last came free, if nothing has been decided since. */
  freedAt?: number;
  /** The milliseconds from that to the next start, for the last few starts that waited for nothing else. */
  handOvers?: number[];
}

/** To be called when a reboot gives its slot back. */
export function noteFreeSlot(pace: Pace, now: number): void {
  pace.freedAt ??= now;
}

/** To be called for each decision. One that starts no node shows that the free slot is waiting for something else. */
export function learnFromDecision(pace: Pace, starts: boolean, now: number): void {
  const took = now - (pace.freedAt ?? -Infinity);
  if (starts && took <= LONGEST) pace.handOvers = [...(pace.handOvers ?? []), took].slice(-MAX_HAND_OVERS);
  pace.freedAt = undefined;
}
