import { isOneOf, type Program } from './program.js';

const VERSION = '1.7.0';
const RELEASE = `https://github.com/temporalio/cli/releases/download/v${VERSION}`;

/** Temporal's CLI, which holds a server and its UI. */
export const temporal: Program = {
  name: 'temporal',
  version: VERSION,
  condaPackage: 'temporalio-cli',
  // The server's version is the one that matters, and conda-forge's build calls itself 0.0.0-DEV.
  probe: { args: ['--version'], pattern: /\(Server (\d+)\.(\d+)/, atLeast: [1, 29] },
  release: (platform) =>
    isOneOf(platform, 'linux', 'darwin')
      ? {
          url: `${RELEASE}/temporal_cli_${VERSION}_${platform.os}_${platform.arch}.tar.gz`,
          checksumsUrl: `${RELEASE}/checksums.txt`,
          member: 'temporal',
        }
      : undefined,
};
