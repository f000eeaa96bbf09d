import { Command } from 'commander';
import { RebootqError } from '../errors.js';
import { statusPage } from '../terminal/status-page.js';
import { withQueue } from './globals.js';
import { answer, outputOption, type OutputOptions } from './output.js';

/** `rebootq status`. */
export function statusCommand(): Command {
  return new Command('status')
    .summary('Show whether the queue runs, and why not')
    .description(
      'Show whether the queue runs and why not, its progress and its workers. Exit 1 unless a worker that can read the cluster answers.',
    )
    .addOption(outputOption())
    .action((options: OutputOptions, command: Command) =>
      withQueue(command, async (queue) => {
        const status = await queue.status();
        answer(options, status, (screen) => statusPage(status, screen));
        if (!status.ready)
          throw new RebootqError(
            'The worker cannot read the cluster, so nothing starts. `rebootq doctor -c FILE` finds out why.',
          );
      }),
    );
}

/** CKE's `is-enabled`. */
export function isEnabledCommand(): Command {
  return new Command('is-enabled')
    .description('Print true, or false if the queue is paused or halted')
    .addOption(outputOption())
    .action((options: OutputOptions, command: Command) =>
      withQueue(command, async (queue) => {
        const enabled = (await queue.status()).state === 'running';
        answer(options, enabled, () => [String(enabled)]);
      }),
    );
}
