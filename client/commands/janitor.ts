import { Command } from 'commander';
import { summarize, tallyOf, type Outcome } from '../../policy/janitors/report.js';
import { RebootqError } from '../errors.js';
import { table } from '../terminal/layout.js';
import { tell, type Screen } from '../terminal/screen.js';
import { withQueue } from './globals.js';
import { answer, outputOption, type OutputOptions } from './output.js';

/** `rebootq janitor`. */
export function janitorCommand(): Command {
  const janitor = new Command('janitor').description('Clear stuck pods');
  janitor
    .command('run')
    .description('Run one pass of a janitor now, and print what it did and skipped')
    .argument('<name>', 'zombiePods, agentHealth, orphanPods or sidecars')
    .option('--dry-run', 'report what would be done, and change nothing')
    .addOption(outputOption())
    .action(run);
  return janitor;
}

async function run(
  name: string,
  options: OutputOptions & { dryRun?: boolean },
  command: Command,
): Promise<void> {
  // Before connecting, so that a misspelling is named even when Temporal is down.
  const janitor = (await import('../janitor.js')).janitorNamed(name);
  await withQueue(command, async (queue) => {
    const result = await queue.runJanitor(janitor, { dryRun: options.dryRun });
    answer(options, result.outcomes, (screen) => outcomeTable(result.outcomes, screen));
    const omitted = Object.values(result.omitted).reduce((sum, count) => sum + count);
    tell([
      `${janitor}: ${summarize(result, result.dryRun)}${omitted > 0 ? `; ${omitted} are not listed` : ''}`,
    ]);
    if (tallyOf(result).failed > 0) {
      throw new RebootqError(
        'Not all of the pass succeeded. Mend what the failed rows name, and run it again.',
      );
    }
  });
}

function outcomeTable(outcomes: Outcome[], screen: Screen): string[] {
  if (outcomes.length === 0) return [];
  const { red, green, dim } = screen.colors;
  const paints = { failed: red, deleted: green, patched: green, skipped: dim };
  const rows = outcomes.map(({ object, action, reason, dryRun }) => [
    object,
    { text: dryRun ? `${action} (dry run)` : action, paint: paints[action] },
    reason,
  ]);
  // The cause of a failure comes at the end of its reason, so none is cut.
  return table(['OBJECT', 'ACTION', 'REASON'], rows, { ...screen, width: Infinity });
}
