import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, isAbsolute, join } from 'node:path';
import { isExecutable } from './path.js';

/** Where fetched programs are kept. */
export function cacheDirectory(env: NodeJS.ProcessEnv): string {
  const home = env.XDG_CACHE_HOME;
  return join(home && isAbsolute(home) ? home : join(env.HOME ?? homedir(), '.cache'), 'rebootq', 'programs');
}

/** The path of the executable `name` in the cache's entry `key`, if it is there. */
export function cached(cache: string, key: string, name: string): string | undefined {
  const path = join(cache, key, 'bin', name);
  return isExecutable(path) ? path : undefined;
}

/**
 * Has `install` put `bin/<name>` under a prefix of its own, then publishes that prefix as `key` by a link.
 * Making the link is atomic, so nobody sees half an installation and two processes need no lock. A rename
 * would not do: conda writes the prefix into what it installs.
 */
export async function fillCache(
  cache: string,
  key: string,
  name: string,
  install: (prefix: string) => Promise<void>,
): Promise<string> {
  await mkdir(cache, { recursive: true });
  const own = await mkdtemp(join(cache, `.${key}-`));
  const link = (): Promise<void> => symlink(join(basename(own), 'prefix'), join(cache, key));
  let published = false;
  try {
    await install(join(own, 'prefix'));
    if (!cached(own, 'prefix', name)) throw new Error(`it holds no ${name}`);
    try {
      await link();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
      const winner = cached(cache, key, name);
      if (winner) return winner;
      await rm(join(cache, key), { recursive: true, force: true });
      await link();
    }
    published = true;
    return join(cache, key, 'bin', name);
  } finally {
    if (!published) await rm(own, { recursive: true, force: true });
  }
}
