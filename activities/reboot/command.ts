import { runCommand } from '../commands/run-command.js';
import type { WorkerContext } from '../context.js';
import type { Rebooter } from './rebooter.js';

/** How long a worker that is stopping waits for a reboot command, before it lets it run on alone. */
const PATIENCE = 6000;

/** `reboot.command`. Nothing but its own timeout ends it: not a cancel, and not the worker's end. */
export function commandRebooter(context: WorkerContext, argv: string[]): Rebooter {
  const name = 'reboot.command';
  const leaving = new AbortController();
  context.stopping.addEventListener('abort', () => setTimeout(() => leaving.abort(), PATIENCE).unref());
  const timeout = context.settings.reboot.commandTimeout;
  return {
    name,
    fire: (step, node, { since }) =>
      runCommand(context, { name, argv, subject: step.subject(node, since), timeout, leave: leaving.signal }),
  };
}
