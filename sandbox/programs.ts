import { findProgram, MissingProgramError, type FindOptions } from '../worker/programs/find.js';
import { isOneOf, type Program } from '../worker/programs/program.js';
import { temporal } from '../worker/programs/temporal.js';
import { unpackFromApt } from './debian.js';

const KUBERNETES = '1.34.3';
const ETCD = '3.5.16';
/** The latest that conda-forge has. */
const OLD_ETCD = '3.4.16';
const HELM = '4.2.0';
const PROMETHEUS = '2.34.0';
const COMPOSE = '5.5.1';

const github = (repository: string, version: string): string =>
  `https://github.com/${repository}/releases/download/v${version}`;

function kubernetes(name: string, side: 'server' | 'node' | 'client'): Program {
  return {
    name,
    version: KUBERNETES,
    condaPackage: `kubernetes-${side}`,
    probe: {
      args: side === 'client' ? ['version', '--client'] : ['--version'],
      pattern: /(?:Kubernetes|Client Version:) v(\d+)\.(\d+)/,
      atLeast: [1, 33],
    },
    release(platform) {
      if (!isOneOf(platform, 'linux', ...(side === 'client' ? ['darwin'] : []))) return undefined;
      const url = `https://dl.k8s.io/release/v${KUBERNETES}/bin/${platform.os}/${platform.arch}/${name}`;
      return { url, checksumsUrl: `${url}.sha256` };
    },
  };
}

function prometheus(name: string): Program {
  return {
    name,
    version: PROMETHEUS,
    condaPackage: 'prometheus',
    probe: { args: ['--version'], pattern: /, version (\d+)\.(\d+)/, atLeast: [2, 34] },
    release(platform) {
      if (!isOneOf(platform, 'linux', 'darwin')) return undefined;
      const base = github('prometheus/prometheus', PROMETHEUS);
      const build = `prometheus-${PROMETHEUS}.${platform.os}-${platform.arch}`;
      const member = `${build}/${name}`;
      return { url: `${base}/${build}.tar.gz`, checksumsUrl: `${base}/sha256sums.txt`, member };
    },
  };
}

// conda-forge's package has the server alone. Which apt package has promtool depends on the release.
const promtool: Program = {
  ...prometheus('promtool'),
  condaPackage: undefined,
  source: {
    title: 'apt',
    install: (prefix) => unpackFromApt('promtool', { packages: ['promtool', 'prometheus'] }, prefix),
  },
};

const etcd: Program = {
  name: 'etcd',
  version: ETCD,
  source: {
    title: 'Debian 13',
    install: (prefix) => unpackFromApt('etcd', { packages: ['etcd-server'], suite: 'trixie' }, prefix),
  },
  // From this version on, the API server answers a consistent list from its cache.
  probe: { args: ['--version'], pattern: /etcd Version: (\d+)\.(\d+)\.(\d+)/, atLeast: [3, 5, 13] },
  release(platform) {
    if (!isOneOf(platform, 'linux')) return undefined;
    const base = github('etcd-io/etcd', ETCD);
    const build = `etcd-v${ETCD}-linux-${platform.arch}`;
    return { url: `${base}/${build}.tar.gz`, checksumsUrl: `${base}/SHA256SUMS`, member: `${build}/etcd` };
  },
};

const oldEtcd: Program = {
  name: 'etcd',
  version: OLD_ETCD,
  condaPackage: 'etcd',
  probe: { ...etcd.probe, atLeast: [3, 4] },
  release: () => undefined,
};

/** A current etcd if one can be had, and otherwise an older one, with a message that says what is lost. */
export async function findEtcd(options: FindOptions = {}): Promise<string> {
  try {
    return await findProgram(etcd, options);
  } catch (error) {
    if (!(error instanceof MissingProgramError)) throw error;
    const { progress = console.error } = options;
    progress(
      `${error.message}\nAn older etcd will do, but each list of one node's pods then reads every pod, so a large cluster is slow.`,
    );
    return findProgram(oldEtcd, options);
  }
}

const helm: Program = {
  name: 'helm',
  version: HELM,
  condaPackage: 'kubernetes-helm',
  probe: { args: ['version', '--short'], pattern: /^v(\d+)\.(\d+)/m, atLeast: [3, 12] },
  release(platform) {
    if (!isOneOf(platform, 'linux', 'darwin')) return undefined;
    const build = `${platform.os}-${platform.arch}`;
    const url = `https://get.helm.sh/helm-v${HELM}-${build}.tar.gz`;
    return { url, checksumsUrl: `${url}.sha256sum`, member: `${build}/helm` };
  },
};

const compose: Program = {
  name: 'docker-compose',
  version: COMPOSE,
  condaPackage: 'docker-compose',
  probe: { args: ['version'], pattern: /Docker Compose version v?(\d+)\.(\d+)/, atLeast: [2, 24] },
  release(platform) {
    if (!isOneOf(platform, 'linux', 'darwin')) return undefined;
    const arch = platform.arch === 'amd64' ? 'x86_64' : 'aarch64';
    const url = `${github('docker/compose', COMPOSE)}/docker-compose-${platform.os}-${arch}`;
    return { url, checksumsUrl: `${url}.sha256` };
  },
};

const PROGRAMS = {
  temporal,
  'kube-apiserver': kubernetes('kube-apiserver', 'server'),
  'kube-controller-manager': kubernetes('kube-controller-manager', 'server'),
  'kube-scheduler': kubernetes('kube-scheduler', 'server'),
  kubelet: kubernetes('kubelet', 'node'),
  kubectl: kubernetes('kubectl', 'client'),
  helm,
  prometheus: prometheus('prometheus'),
  promtool,
  'docker-compose': compose,
};

/** A program that the sandbox or a test can ask for. */
export type ProgramName = keyof typeof PROGRAMS | 'etcd';

const found = new Map<ProgramName, Promise<string>>();

/** The path of a program, which is fetched the first time that it is needed. */
export function program(name: ProgramName): Promise<string> {
  const path = found.get(name) ?? (name === 'etcd' ? findEtcd() : findProgram(PROGRAMS[name]));
  found.set(name, path);
  return path;
}
