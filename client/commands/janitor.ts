import { Command, Option } from 'commander';
import { summarize, tallyOf } from '../../policy/janitors/report.js';
import { RebootqError } from '../errors.js';
import { plainLine } from '../terminal/plain-text.js';
import { overridesOf, queueOf } from './globals.js';

/** `rebootq janitor`. */
export function janitorCommand(): Command {
  const janitor = new Command('janitor').description('Clear stuck pods');
  janitor
    .command('run')
    .description('Run one pass of a janitor now, and print what it did and skipped')
    .argument('<name>', 'zombiePods, agentHealth, orphanPods or sidecars')
    .option('--dry-run', 'report what would be done, and change nothing')
    .addOption(new Option('-o, --output <format>', 'print data for scripts').choices(['json']))
    .action(run);
  return janitor;
}

async function run(
  name: string,
  options: { dryRun?: boolean; output?: string },
  command: Command,
): Promise<void> {
  const { janitorNamed, runJanitor } = await import('../janitor.js');
  const { connectTemporal, loadConnection } = await import('../connection.js');
  const [janitor, queue] = [janitorNamed(name), queueOf(command)];
  const client = await connectTemporal(loadConnection(overridesOf(command)), { retry: false });
  const result = await runJanitor(client, queue, janitor, options).finally(() => client.connection.close());
  const lines = result.outcomes.map(({ object, action, reason }) =>
    plainLine(`${action} ${object}: ${reason}`),
  );
  process.stdout.write(`${options.output ? JSON.stringify(result.outcomes, null, 2) : lines.join('\n')}\n`);
  process.stderr.write(`${janitor}: ${summarize(result, result.dryRun)}\n`);
  if (tallyOf(result).failed > 0) throw new RebootqError('The pass met failures.');
}
