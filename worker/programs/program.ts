/** An operating system and a processor, under the names that Go projects give to their builds. */
export interface Platform {
  os: string;
  arch: string;
}

/** One build that a program's makers publish. */
export interface Release {
  url: string;
  /** A file of SHA-256 sums: either `sha256sum`'s output, or one bare sum. */
  checksumsUrl: string;
  /** The program's path inside the `.tar.gz`. Absent when the download is the program itself. */
  member?: string;
}

/** A program that can be found on this machine or fetched. */
export interface Program {
  /** The executable's file name. */
  name: string;
  /** The version that is fetched. */
  version: string;
  /** The conda-forge package that has it at that version, if one does. */
  condaPackage?: string;
  /** Another way to leave it as `<prefix>/bin/<name>`, tried before its makers' releases. */
  source?: { title: string; install: (prefix: string) => Promise<void> };
  /** How to tell whether a copy on `PATH` will do. `pattern` captures as many parts of the version as `atLeast` has. */
  probe: { args: string[]; pattern: RegExp; atLeast: number[] };
  /** The makers' build for a platform, if they have one. */
  release(platform: Platform): Release | undefined;
}

/** The platform that this process runs on. */
export function thisPlatform(): Platform {
  return {
    os: process.platform === 'win32' ? 'windows' : process.platform,
    arch: process.arch === 'x64' ? 'amd64' : process.arch,
  };
}

/** Whether `platform` is one of `systems`, on a processor for which nearly everyone publishes builds. */
export function isOneOf(platform: Platform, ...systems: string[]): boolean {
  return systems.includes(platform.os) && ['amd64', 'arm64'].includes(platform.arch);
}
