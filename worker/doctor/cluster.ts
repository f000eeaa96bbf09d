import type { V1Pod } from '@kubernetes/client-node';
import { isAllowed, mayWatchNamespaces } from '../../activities/kube/access.js';
import { KubeApi } from '../../activities/kube/kube-api.js';
import type { KubeError } from '../../activities/kube/kube-error.js';
import { pathOf } from '../../activities/kube/paths.js';
import { rebootPod } from '../../activities/reboot/pod-manifest.js';
import { everyPoolsSettings, settingName, type NodeSettings } from '../../policy/pools.js';
import { messageOf } from '../../values/errors.js';
import type { Settings } from '../../settings/schema.js';
import type { Check } from './check.js';
import { checkMembers } from './members.js';
import { permissionsFor, type Permission } from './permissions.js';
import { checkPodLists } from './pod-lists.js';

/** None of these requests changes anything, so each waits for as long as a busy server asks. */
const patiently = { timeout: 6000, retries: 'patiently' } as const;

/** Checks the cluster, and the second one of `janitors.zombiePods` if there is one. */
export async function checkClusters(settings: Settings, queue: string): Promise<Check[]> {
  const all = permissionsFor(settings);
  const [own, apart] = [all.filter(({ backend }) => !backend), all.filter(({ backend }) => backend)];
  const { zombiePods } = settings.janitors;
  const checks = await Promise.all([
    inCluster('kubernetes', undefined, (api) => {
      const others = [
        checkPermissions(api, own),
        checkNamespaces(api),
        checkMembers(api, settings, patiently, queue),
        ...everyPoolsSettings(settings).map((own) => checkAdmission(api, own, queue)),
        ...(zombiePods ? [checkMasters(api, zombiePods.namespace)] : []),
      ];
      // This one measures a time, which the others' requests would add to.
      return [...others, Promise.all(others).then(() => checkPodLists(api, patiently))];
    }),
    apart.length > 0
      ? inCluster('janitors.zombiePods.backend', zombiePods?.backend, (api) => [checkPermissions(api, apart)])
      : [],
  ]);
  return checks.flat();
}

async function inCluster(
  subject: string,
  choice: Parameters<typeof KubeApi.load>[0],
  checks: (api: KubeApi) => Promise<Check | Check[]>[],
): Promise<Check[]> {
  try {
    const api = KubeApi.load(choice);
    const found = (await Promise.all(checks(api))).flat();
    return [{ area: 'cluster', subject, result: 'ok', message: `${api.server} answers` }, ...found];
  } catch (error) {
    const message = `${messageOf(error)}\nNo permission could be checked there. Check the kubeconfig.`;
    return [{ area: 'cluster', subject, result: 'failed', message }];
  }
}

async function checkPermissions(api: KubeApi, permissions: Permission[]): Promise<Check[]> {
  const allowed = await Promise.all(
    permissions.map(({ verb, group, namespace, resource: path }) => {
      const [resource, subresource] = path.split('/');
      return isAllowed(api, { verb, group, resource, subresource, namespace }, patiently);
    }),
  );
  return [...new Set(permissions.map(({ feature }) => feature))].map((subject) => {
    const needed = permissions.filter(({ feature }) => feature === subject);
    const missing = permissions.filter(({ feature }, i) => feature === subject && !allowed[i]);
    return missing.length > 0
      ? { area: 'permission', subject, result: 'failed', message: `grant the worker: ${inWords(missing)}` }
      : { area: 'permission', subject, result: 'ok', message: inWords(needed) };
  });
}

/** Either answer is fine, but owners need to know whether an annotation on their namespace counts. */
async function checkNamespaces(api: KubeApi): Promise<Check> {
  const message = (await mayWatchNamespaces(api, patiently))
    ? 'the worker may watch namespaces, so holds and windows on a namespace count'
    : "the worker may not watch namespaces, so holds and windows count only on pods and nodes\nFor namespaces too, grant list, watch namespaces (the chart's rbac.watchNamespaces) and restart the workers.";
  return { area: 'permission', subject: 'annotations on namespaces', result: 'ok', message };
}

/** "get, list nodes; create events in default". */
function inWords(permissions: Permission[]): string {
  const verbs = new Map<string, string[]>();
  for (const { verb, resource, namespace } of permissions) {
    const object = namespace ? `${resource} in ${namespace}` : resource;
    verbs.set(object, [...(verbs.get(object) ?? []), verb]);
  }
  return [...verbs].map(([object, some]) => `${some.join(', ')} ${object}`).join('; ');
}

/** A misspelt namespace looks like one whose master pods are all gone. */
async function checkMasters(api: KubeApi, namespace: string): Promise<Check> {
  const check = { area: 'cluster', subject: 'janitors.zombiePods.namespace' } as const;
  try {
    const list = await api.get<{ items: V1Pod[] | null }>(pathOf('pods', { namespace }), {
      query: { limit: '1' },
      ...patiently,
    });
    if (list?.items?.length) return { ...check, result: 'ok', message: `${namespace} holds pods` };
    const message = `${namespace} holds no pod, so every master pod counts as missing. Check its spelling.`;
    return { ...check, result: 'warning', message };
  } catch (error) {
    if ((error as KubeError).code !== 403) throw error;
    return { ...check, result: 'skipped', message: `pods in ${namespace} may not be listed` };
  }
}

/** A dry run passes through Pod Security, quotas and webhooks, and stores nothing. */
async function checkAdmission(api: KubeApi, own: NodeSettings, queue: string): Promise<Check | Check[]> {
  const settings = own.reboot.pod;
  // A pool that says nothing of the pod has the queue's, which is checked once.
  if (!settings || (own.origin?.pool && !own.origin.pool.reboot?.pod)) return [];
  const check = { area: 'cluster', subject: settingName(own, 'reboot.pod') } as const;
  const { namespace } = settings;
  const none = { name: 'doctor', uid: 'none' };
  const pod = rebootPod(settings, queue, none, { request: 'none', nonce: 'none', bootID: 'none' });
  try {
    await api.create(pathOf('pods', { namespace }), pod, { query: { dryRun: 'All' }, ...patiently });
    return { ...check, result: 'ok', message: `${namespace} admits the pod; its image was not pulled` };
  } catch (error) {
    const { status } = error as Partial<KubeError>;
    if (!status) throw error;
    return { ...check, result: 'failed', message: `${namespace} does not admit the pod: ${status.message}` };
  }
}
