import { execFile } from 'node:child_process';
import { basename } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../../values/errors.js';
import { cached, cacheDirectory, fillCache } from './cache.js';
import { onPath } from './path.js';
import { type Platform, type Program, thisPlatform } from './program.js';
import { installRelease } from './release.js';

/** Where {@link findProgram} looks, and whom it tells. */
export interface FindOptions {
  /** Gives `PATH` and `XDG_CACHE_HOME`. Default: this process's. */
  env?: NodeJS.ProcessEnv;
  platform?: Platform;
  /** Gets one line before each download. Default: stderr. */
  progress?: (line: string) => void;
}

/** A program is not on this machine and could not be fetched. The message says how to get it. */
export class MissingProgramError extends Error {
  override readonly name = 'MissingProgramError';
}

/** The path of a program: from the cache, `PATH`, conda-forge or its makers' releases, in that order. */
export async function findProgram(program: Program, options: FindOptions = {}): Promise<string> {
  const {
    env = process.env,
    platform = thisPlatform(),
    progress = (line: string) => console.error(line),
  } = options;
  const { name, version, condaPackage } = program;
  const cache = cacheDirectory(env);
  const condaKey = `conda-${condaPackage}-${version}`;
  const ownKey = `${name}-${version}`;
  const condaSpec = `${condaPackage}=${version}`;

  const kept = cached(cache, condaKey, name) ?? cached(cache, ownKey, name);
  if (kept) return kept;

  const failures: string[] = [];
  for (const path of onPath(name, env)) {
    if (await isUsable(path, program, env)) return path;
    failures.push(`${path} does not report version ${program.probe.atLeast.join('.')} or later`);
  }

  const sources = (condaPackage ? condaClients(env) : []).map((client) => ({
    title: `conda-forge, with ${basename(client)}`,
    key: condaKey,
    install: (prefix: string) => installWithConda(client, condaSpec, prefix, env),
  }));
  if (program.source) sources.push({ ...program.source, key: ownKey });
  const release = program.release(platform);
  if (release) {
    const install = (prefix: string): Promise<void> => installRelease(release, name, prefix);
    sources.push({ title: new URL(release.url).host, key: ownKey, install });
  }
  for (const { title, key, install } of sources) {
    progress(`Fetching ${name} from ${title}…`);
    try {
      return await fillCache(cache, key, name, install);
    } catch (error) {
      failures.push(`${title}: ${messageOf(error)}`);
    }
  }
  if (!release) failures.push(`its makers publish no build for ${platform.os}/${platform.arch}`);

  const byHand = `micromamba create -y -p "${cache}/${condaKey}" -c conda-forge ${condaSpec}`;
  throw new MissingProgramError(
    [
      `Could not find or fetch ${name}:`,
      ...failures.map((failure) => `  - ${failure}`),
      condaPackage
        ? `Put it on PATH, or install micromamba and run:\n  ${byHand}`
        : `Put version ${program.probe.atLeast.join('.')} or later on PATH.`,
    ].join('\n'),
  );
}

/** The conda clients on `PATH`, the fastest first. */
function condaClients(env: NodeJS.ProcessEnv): string[] {
  return ['micromamba', 'mamba', 'conda'].flatMap((name) => onPath(name, env).slice(0, 1));
}

/** Installs a conda-forge package, given as `name=version`, under `prefix`. */
async function installWithConda(
  client: string,
  spec: string,
  prefix: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const args = ['create', '-q', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge'];
  try {
    await promisify(execFile)(client, [...args, spec], {
      env,
      timeout: 15 * 60_000,
      maxBuffer: 64 * 1024 * 1024,
    });
  } catch (cause) {
    const { stderr, message } = cause as Error & { stderr?: string };
    throw new Error((stderr?.trim() || message).split('\n').slice(-3).join(' '), { cause });
  }
}

/** Whether the executable at `path` runs, is that program and not a namesake, and is recent enough. */
async function isUsable(path: string, { probe }: Program, env: NodeJS.ProcessEnv): Promise<boolean> {
  try {
    const { stdout, stderr } = await promisify(execFile)(path, probe.args, { env, timeout: 30_000 });
    const version = probe.pattern.exec(stdout + stderr)?.slice(1);
    if (!version) return false;
    const differences = probe.atLeast.map((least, i) => Number(version[i]) - least);
    return (differences.find((difference) => difference !== 0) ?? 0) >= 0;
  } catch {
    return false;
  }
}
