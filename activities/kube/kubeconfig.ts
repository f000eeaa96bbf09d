import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve, sep } from 'node:path';
import type { Cluster, User } from '@kubernetes/client-node';
import { newClusters, newContexts, newUsers } from '@kubernetes/client-node/dist/config_types.js';
import { parse } from 'yaml';
import { InputError, messageOf } from '../../values/errors.js';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const PLUGIN_EXTENSION = 'client.authentication.k8s.io/exec';

/** A kubeconfig's cluster, with what the client's reader drops. */
export interface KubeCluster extends Cluster {
  disableCompression?: boolean;
  /** What a credential plugin is to be told about this cluster. */
  pluginConfig?: unknown;
}

/** Which cluster to use, where not the usual one. */
export interface KubeconfigChoice {
  kubeconfig?: string;
  context?: string;
}

/** The cluster to use, and who calls it. */
export interface Kubeconfig {
  cluster: KubeCluster;
  user: User;
}

/**
 * Finds a cluster as kubectl does. The client's own `KubeConfig` lets the last file win where kubectl lets the first,
 * falls back on localhost:8080 when it finds nothing, and loads 50 MB of code for calls that are not used.
 */
export function loadKubeconfig({ kubeconfig, context }: KubeconfigChoice = {}): Kubeconfig {
  const wanted = kubeconfig
    ? [kubeconfig]
    : (process.env.KUBECONFIG || join(homedir(), '.kube', 'config')).split(delimiter);
  const parts = wanted.filter((path) => path && existsSync(path)).map(readFile);
  if (parts.length === 0) {
    // A pod's own cluster has no contexts, and may not be the one that was meant.
    if (context) {
      throw new InputError(
        `There is no kubeconfig at ${wanted.join(' or ')} to find the context "${context}" in. ` +
          'Give the path of one that has it.',
      );
    }
    if (!kubeconfig && process.env.KUBERNETES_SERVICE_HOST) return ownCluster();
    throw new InputError(
      `There is no kubeconfig at ${wanted.join(' or ')}. Set KUBECONFIG to your cluster's.`,
    );
  }
  const current = context ?? parts.find((part) => part.current)?.current;
  const chosen = parts.flatMap((part) => part.contexts).find(({ name }) => name === current);
  const cluster = parts.flatMap((part) => part.clusters).find(({ name }) => name === chosen?.cluster);
  const user = parts.flatMap((part) => part.users).find(({ name }) => name === chosen?.user);
  if (cluster) return { cluster, user: user ?? { name: '' } };
  throw new InputError(
    `The kubeconfig ${wanted.join(delimiter)} has ${current ? `no cluster for the context "${current}"` : 'no current context'}. ` +
      'Choose one with `kubectl config use-context`.',
  );
}

/** The cluster that this process's pod is in, and its service account. */
function ownCluster(): Kubeconfig {
  const { KUBERNETES_SERVICE_HOST: host = '', KUBERNETES_SERVICE_PORT: port = '' } = process.env;
  const scheme = ['80', '8080', '8001'].includes(port) ? 'http' : 'https';
  const server = `${scheme}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  return {
    cluster: { name: 'inCluster', server, caFile: `${SERVICE_ACCOUNT}/ca.crt`, skipTLSVerify: false },
    user: { name: 'inClusterUser', authProvider: tokenIn(`${SERVICE_ACCOUNT}/token`) },
  };
}

/** As an auth provider's, a token file is read again as it rotates. */
const tokenIn = (tokenFile: string): object => ({ name: 'tokenFile', config: { tokenFile } });

function readFile(path: string) {
  const beside = (file: string | undefined): string | undefined => file && resolve(dirname(path), file);
  try {
    const written = parse(readFileSync(path, 'utf8'), { logLevel: 'error', merge: true }) as Written;
    return {
      current: written['current-context'],
      contexts: newContexts(written.contexts),
      clusters: newClusters(written.clusters).map((cluster) =>
        completeCluster({ ...cluster, caFile: beside(cluster.caFile) }, written),
      ),
      users: newUsers(written.users).map((user) =>
        completeUser(
          { ...user, certFile: beside(user.certFile), keyFile: beside(user.keyFile) },
          written,
          dirname(path),
        ),
      ),
    };
  } catch (error) {
    // The lines after the first quote the file, which holds credentials.
    throw new InputError(`Cannot read the kubeconfig ${path}: ${messageOf(error).split('\n')[0]}`);
  }
}

/** What the client's reader leaves out of a kubeconfig. */
interface Written {
  'current-context'?: string;
  contexts?: unknown;
  clusters?: {
    name: string;
    cluster: { 'disable-compression'?: boolean; extensions?: { name: string; extension: unknown }[] };
  }[];
  users?: { name: string; user?: { tokenFile?: string } }[];
}

function completeCluster(cluster: Cluster, { clusters }: Written): KubeCluster {
  const written = clusters?.find(({ name }) => name === cluster.name)?.cluster;
  return {
    ...cluster,
    disableCompression: written?.['disable-compression'] === true,
    pluginConfig: written?.extensions?.find(({ name }) => name === PLUGIN_EXTENSION)?.extension,
  };
}

function completeUser(user: User, { users }: Written, directory: string): User {
  const file = users?.find(({ name }) => name === user.name)?.user?.tokenFile;
  if (file && !user.token) return { ...user, authProvider: tokenIn(resolve(directory, file)) };
  const exec = user.exec as { command?: unknown } | null | undefined;
  // A bare name is looked for on the PATH.
  if (typeof exec?.command !== 'string' || !exec.command.includes(sep)) return user;
  return { ...user, exec: { ...exec, command: resolve(directory, exec.command) } };
}
