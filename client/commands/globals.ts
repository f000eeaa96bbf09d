import type { Command } from 'commander';
import type { ConnectionOverrides } from '../connection.js';
import { resolveQueueName } from '../queue-name.js';

interface Globals extends ConnectionOverrides {
  queue?: string;
  uiUrl?: string;
}

/** Adds the options that every command takes. */
export function addGlobalOptions(program: Command): Command {
  return program
    .option('--queue <name>', 'the queue; one serves one cluster (REBOOTQ_QUEUE, default: default)')
    .option('--address <host:port>', "Temporal's address (TEMPORAL_ADDRESS, default: localhost:7233)")
    .option('--namespace <name>', 'the Temporal namespace (TEMPORAL_NAMESPACE, default: default)')
    .option('--profile <name>', 'a profile of the temporal CLI (TEMPORAL_PROFILE)')
    .option('--ui-url <url>', "Temporal's web UI, for links (REBOOTQ_UI_URL)");
}

/** The checked name of the queue that a command is to work on. */
export function queueOf(command: Command): string {
  return resolveQueueName(command.optsWithGlobals<Globals>().queue);
}

/** What the command line says about Temporal, for `loadConnection`. */
export function overridesOf(command: Command): ConnectionOverrides {
  const { address, namespace, profile } = command.optsWithGlobals<Globals>();
  return { address, namespace, profile };
}
