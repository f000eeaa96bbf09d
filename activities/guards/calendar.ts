import { calendarHold } from '../../policy/calendar-blocker.js';
import type { Answer, GuardFactory } from './guard.js';

/** The cause can change before the opening does, as when a freeze ends between two windows. */
const LOOK_EVERY = 60_000;

/** `windows` and `freezes`. */
export const calendarGuard: GuardFactory = ({ settings }) => {
  if (settings.windows.length + settings.freezes.length === 0) return undefined;
  let known: (Answer & { at: number }) | undefined;
  return {
    holdQueue: () => {
      const now = Date.now();
      if (known && known.at <= now && now < known.again) return known;
      const { blockers, changesAt } = calendarHold(settings, now);
      return (known = { blockers, again: Math.min(changesAt, now + LOOK_EVERY), at: now });
    },
  };
};
