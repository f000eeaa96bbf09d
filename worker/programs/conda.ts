import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { onPath } from './path.js';

/** The conda clients on `PATH`, the fastest first. */
export function condaClients(env: NodeJS.ProcessEnv): string[] {
  return ['micromamba', 'mamba', 'conda'].flatMap((name) => onPath(name, env).slice(0, 1));
}

/** Installs a conda-forge package, given as `name=version`, under `prefix`. */
export async function installWithConda(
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
