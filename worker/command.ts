import { Command, Option } from 'commander';
import { overridesOf, queueOf } from '../client/commands/globals.js';
import { keepHeapsSmall } from './memory.js';
import { parseListenAddress, type ListenAddress } from './metrics/address.js';
import type { WorkerOptions } from './run.js';

interface Flags extends Pick<WorkerOptions, 'embedded' | 'logLevel'> {
  config: string;
  metricsAddress?: ListenAddress;
}

/** `rebootq worker`. */
export function workerCommand(): Command {
  return new Command('worker')
    .description('Run the worker, which creates the queue and does its work')
    .requiredOption('-c, --config <file>', 'the settings, in YAML or JSON')
    .option(
      '--embedded [dir]',
      'also start a local Temporal, with its UI and its database in dir (default: ~/.local/state/rebootq)',
    )
    .option('--metrics-address <host:port>', 'serve /metrics, /healthz and /readyz there', parseListenAddress)
    .addOption(
      new Option('--log-level <level>', 'the least that is logged')
        .choices(['debug', 'info', 'warn', 'error'])
        .default('info')
        .env('REBOOTQ_LOG_LEVEL'),
    )
    .addHelpText('after', '\nThe cluster is found as kubectl finds it. Logs are JSON lines on stderr.')
    .action(async ({ config, metricsAddress, ...flags }: Flags, command: Command) => {
      const queue = queueOf(command);
      keepHeapsSmall();
      // First, since probes begin with the process, and reading a large cluster takes minutes.
      const monitor =
        metricsAddress && (await (await import('./metrics/server.js')).serveMetrics(metricsAddress, queue));
      const { loadSettings } = await import('../settings/load.js');
      const settings = await loadSettings(config);
      const [{ loadConnection }, { runWorker }] = await Promise.all([
        import('../client/connection.js'),
        import('./run.js'),
      ]);
      await runWorker({ ...flags, queue, settings, monitor, temporal: loadConnection(overridesOf(command)) });
      // Temporal's runtime, and any call that still hangs, would keep the process alive.
      process.exit(0);
    });
}
