import { InputError } from '../../policy/errors.js';
import type { WorkerContext } from '../context.js';
import { commandRebooter } from './command.js';
import type { Rebooter } from './rebooter.js';

/** The way of rebooting that the settings choose. */
export function rebooterFor(context: WorkerContext): Rebooter {
  const { command } = context.settings.reboot;
  if (!command) throw new InputError('reboot.pod is not built yet. Use reboot.command.');
  return commandRebooter(context, command);
}
