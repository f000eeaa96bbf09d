import { Command } from 'commander';
import { planPage } from '../terminal/plan-page.js';
import { tell } from '../terminal/screen.js';
import { withQueue } from './globals.js';
import { examples, nodesOf, withRequestOptions, type RequestOptions } from './options.js';
import { answer, outputOption, type OutputOptions } from './output.js';

/** `rebootq plan`. */
export function planCommand(): Command {
  return withRequestOptions(new Command('plan'))
    .summary('Forecast a roll-out, and change nothing')
    .description(
      'Forecast the present queue, with any nodes that you name added: order, finish time, and what cannot drain. It changes nothing.',
    )
    .addOption(outputOption())
    .addHelpText('after', examples('rebootq plan --all', 'rebootq plan -f nodes.txt --expect-kernel 6.12.9'))
    .action(plan);
}

async function plan(
  names: string[],
  options: RequestOptions & OutputOptions,
  command: Command,
): Promise<void> {
  const { priority, expectKernel } = options;
  const nodes = await nodesOf(names, options);
  await withQueue(command, async (queue) => {
    const forecast = await queue.plan(nodes, { priority, expectKernel });
    const empty = forecast.nodes.length + forecast.skipped.length === 0;
    answer(options, forecast, (screen) => (empty ? [] : planPage(forecast, screen)));
    if (empty)
      tell([
        'Nothing to forecast: the queue is empty. `rebootq plan --all` forecasts a reboot of every node.',
      ]);
  });
}
