import { calendarHold } from '../../policy/calendar-blocker.js';
import type { GuardFactory } from './guard.js';

/** `windows` and `freezes`. */
export const calendarGuard: GuardFactory = ({ settings }) => {
  if (settings.windows.length + settings.freezes.length === 0) return undefined;
  let known = { ...calendarHold(settings, Date.now()), at: Date.now() };
  return {
    holdQueue: () => {
      const now = Date.now();
      if (now >= known.changesAt || now < known.at) known = { ...calendarHold(settings, now), at: now };
      return { blockers: known.blockers, again: known.changesAt };
    },
  };
};
