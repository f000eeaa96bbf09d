import type { Memory } from '../../policy/janitors/memory.js';
import type { JanitorName, SettingsOf } from '../../policy/janitors/verdict.js';
import type { Pass } from './pass.js';

/** What a janitor that keeps time has to say after a round. */
export interface Sequel {
  memory: Memory;
  /** It has more to do after so many milliseconds. */
  again?: { after: number; why: string };
}

/** Finds suspects and puts each to `pass.consider`. The cache is current when it is called. */
export type Janitor<Name extends JanitorName> = (
  pass: Pass,
  settings: SettingsOf<Name>,
  round: { memory: Memory; number: number },
) => Promise<Sequel | void>;
