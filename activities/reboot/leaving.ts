import { setMaxListeners } from 'node:events';

/** How long a worker that is stopping waits for a reboot to be set off, before it lets that go on alone. */
const PATIENCE = 6000;

/** Aborts when a stopping worker can wait no longer. */
export function leavingAfter(stopping: AbortSignal): AbortSignal {
  const leaving = new AbortController();
  setMaxListeners(0, leaving.signal);
  stopping.addEventListener('abort', () => setTimeout(() => leaving.abort(), PATIENCE).unref());
  return leaving.signal;
}
