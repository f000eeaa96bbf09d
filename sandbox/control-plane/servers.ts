import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '../../worker/programs/free-port.js';
import { thisPlatform } from '../../worker/programs/program.js';
import { type ServerProcess, startServer } from '../../worker/programs/server-process.js';
import { startTemporalServer, type TemporalServer } from '../../worker/programs/temporal-server.js';
import { Api, type Credentials } from '../kube/api.js';
import { program, type ProgramName } from '../programs.js';
import { type Description, fileIn } from './description.js';

const CONTROLLERS =
  'deployment,replicaset,statefulset,daemonset,job,disruption,namespace,garbagecollector,persistentvolume-binder';

// Each of these marks objects for a controller that does not run here.
const UNWANTED_ADMISSION = 'ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection';

const REAL_NODE_CONTROLLERS = 'nodelifecycle,taint-eviction-controller,podgc';

const REAL_NODE_FLAGS = {
  'authorization-mode': 'Node,RBAC',
  'enable-admission-plugins': 'NodeRestriction',
  'disable-admission-plugins': 'ServiceAccount,StorageObjectInUseProtection',
  // A guest's address means another machine on this one's network. No node has an address of this type, so
  // `kubectl logs` and `exec` fail without dialling.
  'kubelet-preferred-address-types': 'ExternalDNS',
};

/** Go's servers then collect garbage a third as often, for more memory. */
const GOGC = '300';
/** With 150,000 pods, each of Kubernetes' three holds gigabytes. */
const LARGE_GOGC = '100';
const LARGE_START_MS = 600_000;

async function start(
  { large }: Description,
  name: ProgramName,
  logFile: string,
  flags: Record<string, string | number | boolean>,
  isReady?: () => Promise<boolean>,
): Promise<ServerProcess> {
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  // Memory is cheaper than processor time here. etcd 3.4 wants to be told that Arm is meant.
  const env = { GOGC: large ? LARGE_GOGC : GOGC, ETCD_UNSUPPORTED_ARCH: thisPlatform().arch };
  const startLimitMs = large ? LARGE_START_MS : undefined;
  return startServer({ path: await program(name), args, env, logFile, isReady, startLimitMs });
}

/** Is refused until the API server has read every pod into its cache. */
const CACHED_PODS = '/api/v1/pods?resourceVersion=0&fieldSelector=spec.nodeName=none';

const portOf = (url: string): number => Number(url.split(':').at(-1));

/** The administrator's credentials for the API server at `url`. */
export function adminOf({ directory, token }: Description, url: string): Credentials {
  return { url, token, ca: readFileSync(fileIn(directory, 'certificate'), 'utf8') };
}

/** Where the API server of the cluster `name` writes its audit log. */
export function auditFile({ directory }: Description, name: string): string {
  return join(directory, `${name}-audit.log`);
}

/** Starts etcd. */
export async function startEtcd(description: Description): Promise<ServerProcess> {
  const { directory, etcdUrl, large } = description;
  const peerUrl = `http://127.0.0.1:${await freePort()}`;
  const flags = {
    'data-dir': join(directory, 'etcd'),
    'unsafe-no-fsync': true,
    'listen-client-urls': etcdUrl,
    'advertise-client-urls': etcdUrl,
    'listen-peer-urls': peerUrl,
    'initial-advertise-peer-urls': peerUrl,
    'initial-cluster': `default=${peerUrl}`,
    ...(large && { 'quota-backend-bytes': 8e9 }),
  };
  return start(
    description,
    'etcd',
    join(directory, 'etcd.log'),
    flags,
    async () => (await fetch(`${etcdUrl}/health`)).ok,
  );
}

/** Starts an API server at `url`. Those with different names share etcd but no objects. */
export function startApiServer(description: Description, name: string, url: string): Promise<ServerProcess> {
  const { directory } = description;
  const flags = {
    'etcd-servers': description.etcdUrl,
    'etcd-prefix': `/${name}`,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': portOf(url),
    'endpoint-reconciler-type': 'none',
    'cert-dir': fileIn(directory, 'certificates'),
    'token-auth-file': fileIn(directory, 'tokens'),
    'authorization-mode': 'RBAC',
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-account-key-file': fileIn(directory, 'serviceAccountKey'),
    'service-account-signing-key-file': fileIn(directory, 'serviceAccountKey'),
    'service-cluster-ip-range': '10.96.0.0/16',
    'allow-privileged': true,
    'disable-admission-plugins': UNWANTED_ADMISSION,
    'audit-policy-file': fileIn(directory, 'auditPolicy'),
    'audit-log-path': auditFile(description, name),
    // In megabytes. Readers keep offsets, so the log must not rotate.
    'audit-log-maxsize': 100_000,
    ...(description.realNodes.length > 0 && REAL_NODE_FLAGS),
  };
  return start(description, 'kube-apiserver', join(directory, `${name}-apiserver.log`), flags, async () => {
    const api = new Api(adminOf(description, url));
    const found = api
      .get('/readyz')
      .then(() => (description.large ? api.get(CACHED_PODS) : undefined))
      .then(() => api.find('/api/v1/namespaces/default'));
    return Boolean(await found.finally(() => api.close()));
  });
}

/** Starts the controller manager or the scheduler. Neither has a port to ask; work waits until they are up. */
export function startController(
  description: Description,
  name: 'kube-controller-manager' | 'kube-scheduler',
): Promise<ServerProcess> {
  const { directory, realNodes } = description;
  return start(description, name, join(directory, `${name}.log`), {
    kubeconfig: fileIn(directory, 'kubeconfig'),
    'leader-elect': false,
    'secure-port': 0,
    'kube-api-qps': 1000,
    'kube-api-burst': 2000,
    ...(name === 'kube-controller-manager' && {
      controllers: realNodes.length > 0 ? `${CONTROLLERS},${REAL_NODE_CONTROLLERS}` : CONTROLLERS,
      'pvclaimbinder-sync-period': '2s',
    }),
  });
}

/** Starts Temporal, on the same ports and database every time. */
export function startTemporal(description: Description): Promise<TemporalServer> {
  const { directory, temporalAddress, temporalUiUrl } = description;
  return startTemporalServer({
    dbFile: join(fileIn(directory, 'temporalData'), 'temporal.db'),
    port: portOf(temporalAddress),
    ui: temporalUiUrl ? portOf(temporalUiUrl) : false,
    namespaces: ['other'],
    // As with etcd: the data must outlast a killed server, but not a power cut.
    args: ['--sqlite-pragma=synchronous=OFF'],
    env: { ...process.env, GOGC },
  });
}
