import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import colors from 'picocolors';
import { tieToThisProcess } from '../../worker/programs/server-process.js';
import { REBOOTQ } from '../child.js';
import { program } from '../programs.js';

const { bold, cyan } = colors.createColors(process.stdout.isTTY === true && !process.env.NO_COLOR);

const quoted = (word: string): string =>
  /^[\w./:=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** Begins a step of the demo. */
export function say(text: string): void {
  console.log(`\n${bold(text)}`);
}

/** Shows a `rebootq` command as if it had been typed, and runs it on this terminal. */
export async function type(env: NodeJS.ProcessEnv, ...args: string[]): Promise<void> {
  console.log(cyan(`$ rebootq ${args.map(quoted).join(' ')}`));
  const child = spawn(process.execPath, [REBOOTQ, ...args], { env, stdio: ['ignore', 1, 1] });
  tieToThisProcess(child);
  const [code, signal] = (await once(child, 'exit')) as [number | null, string | null];
  if (code !== 0) throw new Error(`rebootq ${args[0]} ended with ${signal ?? `exit code ${code}`}.`);
}

/** Prints what to paste into another shell so that `rebootq`, `kubectl` and `temporal` reach the demo. */
export async function printEnvironment(env: NodeJS.ProcessEnv, directory: string): Promise<void> {
  const bin = join(directory, 'bin');
  mkdirSync(bin);
  symlinkSync(REBOOTQ, join(bin, 'rebootq'));
  for (const name of ['kubectl', 'temporal'] as const) symlinkSync(await program(name), join(bin, name));
  for (const [name, value = ''] of Object.entries(env)) {
    if (/^(KUBECONFIG|TEMPORAL_|REBOOTQ_)/.test(name)) console.log(`  export ${name}=${quoted(value)}`);
  }
  console.log(`  export PATH=${quoted(bin)}:"$PATH"`);
}
