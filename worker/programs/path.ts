import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { promisify } from 'node:util';
import type { Program } from './program.js';

/** Whether `path` is a file that this user may run. */
export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Every executable called `name` on `PATH`, in order. Relative entries are left out. */
export function onPath(name: string, env: NodeJS.ProcessEnv): string[] {
  const directories = (env.PATH ?? '').split(delimiter).filter((directory) => isAbsolute(directory));
  return [...new Set(directories)].map((directory) => join(directory, name)).filter(isExecutable);
}

/** Whether the executable at `path` runs, is that program and not a namesake, and is recent enough. */
export async function isUsable(path: string, { probe }: Program, env: NodeJS.ProcessEnv): Promise<boolean> {
  try {
    const { stdout, stderr } = await promisify(execFile)(path, probe.args, { env, timeout: 30_000 });
    const [, major, minor] = (probe.pattern.exec(stdout + stderr) ?? []).map(Number);
    if (major === undefined || minor === undefined) return false;
    return major > probe.atLeast[0] || (major === probe.atLeast[0] && minor >= probe.atLeast[1]);
  } catch {
    return false;
  }
}
