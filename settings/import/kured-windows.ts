import { WEEKDAYS } from '../../policy/calendar.js';
import { InputError } from '../../policy/errors.js';
import type { KuredFlags } from './kured-flags.js';

/** Windows that are open exactly when kured's schedule is, to the minute. */
export function windowsOf(flags: KuredFlags, notes: string[]): object[] | undefined {
  const named = new Set(flags.list('reboot-days').map(weekday));
  if (named.size === 0 && flags.all('reboot-days').length > 0) {
    throw new InputError(
      "kured's --reboot-days is empty, so it never reboots. Name the days, or remove the flag.",
    );
  }
  const days = named.size === 0 || named.size === 7 ? undefined : [...named];
  const start = timeOfDay(flags, 'start-time') ?? '00:00';
  const end = (timeOfDay(flags, 'end-time') ?? '23:59').replace('23:59', '24:00');
  const zone = flags.text('time-zone');
  if (!days && start === '00:00' && end === '24:00') return undefined;
  if (start === end)
    throw new InputError(
      "kured's --start-time and --end-time are the same minute. Set the window that you mean.",
    );
  if (zone === 'Local')
    notes.push("--time-zone: the container's own zone is not known, so UTC is used. Set timeZone.");
  const timeZone = zone === 'Local' ? undefined : zone;
  if (!days || start < end || end === '00:00') return [{ days, start, end, timeZone }];
  notes.push(
    `--reboot-days: kured applies them to each side of midnight, so the window became two. For whole nights that start on those days, write one window from ${start} to ${end}.`,
  );
  return [
    { days, start: '00:00', end, timeZone },
    { days, start, end: '24:00', timeZone },
  ];
}

function weekday(text: string): string {
  const day = WEEKDAYS.find(
    (name, index) => text === String(index) || text.toLowerCase().startsWith(name.slice(0, 2)),
  );
  if (!day) throw new InputError(`kured's --reboot-days holds ${JSON.stringify(text)}, which is not a day.`);
  return day;
}

function timeOfDay(flags: KuredFlags, name: string): string | undefined {
  const text = flags.text(name);
  if (text === undefined) return undefined;
  const [, hour, minute = '00', half] =
    /^(\d\d?)(?::([0-5]\d)(?::[0-5]\d)?)?(am|pm)?$/.exec(text.toLowerCase()) ?? [];
  if (!(Number(hour) <= (half ? 12 : 23)))
    throw new InputError(`kured's --${name} is not a time of day, such as 21:00 or 9pm.`);
  const hours = half ? (Number(hour) % 12) + (half === 'pm' ? 12 : 0) : Number(hour);
  return `${String(hours).padStart(2, '0')}:${minute}`;
}
