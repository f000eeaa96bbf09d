import { execFile } from 'node:child_process';
import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';

const DEBIAN_KEYS = '/usr/share/keyrings/debian-archive-keyring.gpg';

/** Where in apt a program is. */
export interface AptSource {
  /** The first of these that apt knows is taken. */
  packages: string[];
  /** A release of Debian to take it from, such as `trixie`. Default: whatever this machine's apt uses. */
  suite?: string;
}

/**
 * Takes the program `name` out of an apt package, and leaves it as `<prefix>/bin/<name>`. Nothing is installed, and apt
 * keeps its lists under `prefix`, so it needs no root, starts no service and changes nothing on the machine.
 */
export async function unpackFromApt(name: string, source: AptSource, prefix: string): Promise<void> {
  const { packages, suite } = source;
  const cwd = join(prefix, 'apt');
  const run = async (program: string, ...args: string[]): Promise<string> =>
    (await promisify(execFile)(program, args, { cwd, timeout: 600_000 })).stdout;
  const options = [`Dir::State::Lists=${cwd}/lists`, `Dir::Cache=${cwd}`];
  const apt = (...args: string[]): Promise<string> =>
    run('apt-get', '-q', ...options.flatMap((option) => ['-o', option]), ...args);

  await mkdir(join(cwd, 'lists', 'partial'), { recursive: true });
  if (suite) {
    const mirror = debianMirror(await apt('indextargets', '--no-release-info', '--format', '$(REPO_URI)'));
    await writeFile(join(cwd, 'sources.list'), `deb [signed-by=${DEBIAN_KEYS}] ${mirror} ${suite} main\n`);
    await mkdir(join(cwd, 'no-parts'));
    options.push(`Dir::Etc::SourceList=${cwd}/sources.list`, `Dir::Etc::SourceParts=${cwd}/no-parts`);
  }
  await apt('update');
  for (const candidate of packages) {
    await apt('download', candidate).catch(() => undefined);
    const archive = (await readdir(cwd)).find((file) => file.endsWith('.deb'));
    if (!archive) continue;
    await run('dpkg-deb', '--extract', archive, 'files');
    await mkdir(join(prefix, 'bin'));
    const path = join(prefix, 'bin', name);
    await rename(join(cwd, 'files/usr/bin', name), path);
    // A build from a later release of Debian may need a later C library than this machine has.
    await run(path, '--version');
    return rm(cwd, { recursive: true });
  }
  throw new Error(`could not download ${packages.join(' or ')}`);
}

/** Picks Debian's main archive from the addresses that apt is set up with, one on each line. */
export function debianMirror(addresses: string): string {
  const mirror = addresses.split('\n').find((address) => /\/debian\/?$/.test(address));
  if (!mirror) throw new Error("this machine's apt has no mirror of Debian");
  return mirror;
}
