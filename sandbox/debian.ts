import { execFile } from 'node:child_process';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';

/**
 * Takes the program `name` out of the first of `packages` that this machine's apt knows, and leaves it as
 * `<prefix>/bin/<name>`. Nothing is installed, so it needs no root and starts no service.
 */
export async function unpackFromApt(name: string, packages: string[], prefix: string): Promise<void> {
  const cwd = join(prefix, 'apt');
  const run = (program: string, ...args: string[]): Promise<unknown> =>
    promisify(execFile)(program, args, { cwd, timeout: 600_000 });
  const apt = (...args: string[]): Promise<unknown> =>
    run('apt-get', '-q', '-o', `Dir::State::Lists=${cwd}/lists`, '-o', `Dir::Cache=${cwd}`, ...args);

  await mkdir(join(cwd, 'lists', 'partial'), { recursive: true });
  await apt('update');
  for (const candidate of packages) {
    await apt('download', candidate).catch(() => undefined);
    const archive = (await readdir(cwd)).find((file) => file.endsWith('.deb'));
    if (!archive) continue;
    await run('dpkg-deb', '--extract', archive, 'files');
    await mkdir(join(prefix, 'bin'));
    await rename(join(cwd, 'files/usr/bin', name), join(prefix, 'bin', name));
    return rm(cwd, { recursive: true });
  }
  throw new Error(`could not download ${packages.join(' or ')}`);
}
