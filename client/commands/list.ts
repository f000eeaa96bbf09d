import { Command } from 'commander';
import type { RebootQueue } from '../reboot-queue.js';
import { entryTable } from '../terminal/entry-table.js';
import { tell } from '../terminal/screen.js';
import { withQueue } from './globals.js';
import { answer, orFromRecords, outputOption, type OutputOptions } from './output.js';

interface Options extends OutputOptions {
  all?: boolean;
  watch?: boolean;
}

/** `rebootq list`. */
export function listCommand(): Command {
  return new Command('list')
    .description('List the open entries in order, with what each waits for')
    .option('-a, --all', 'also the ended entries that Temporal still keeps')
    .option('-w, --watch', 'keep the list up to date, until Ctrl-C')
    .addOption(outputOption('wide', 'name'))
    .action((options: Options, command: Command) =>
      withQueue(command, (queue) => (options.watch ? watch : list)(queue, options)),
    );
}

async function list(queue: RebootQueue, options: Options): Promise<void> {
  const { all, output } = options;
  const entries = await queue.list({ all, ...orFromRecords });
  if (entries.length === 0 && output !== 'json') {
    tell([
      all
        ? `Queue "${queue.name}" has no entries.`
        : `Queue "${queue.name}" has no open entries. --all shows those that have ended.`,
    ]);
    return;
  }
  answer(options, entries, (screen) =>
    output === 'name'
      ? entries.map(({ node }) => node)
      : entryTable(entries, Date.now(), screen, output === 'wide'),
  );
}

async function watch(queue: RebootQueue, { all, output }: Options): Promise<void> {
  const { showList } = await import('../terminal/watched-list.js');
  const show = showList(output);
  let readerLeft = false;
  process.stdout.once('error', () => (readerLeft = true));
  for await (const snapshot of queue.watch({ all })) {
    if (readerLeft) return;
    show(snapshot);
  }
}
