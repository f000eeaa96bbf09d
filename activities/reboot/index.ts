import type { WorkerContext } from '../context.js';
import { commandRebooter } from './command.js';
import { podRebooter } from './pod.js';
import type { Rebooter } from './rebooter.js';

/** The way of rebooting that the settings choose. They have been checked to choose exactly one. */
export function rebooterFor(context: WorkerContext): Rebooter {
  const { command = [], pod } = context.settings.reboot;
  return pod ? podRebooter(context, pod) : commandRebooter(context, command);
}
