// Names a write by its verb, kind, object and what it changes. A name holds no time, version or random suffix, so it
// is the same in every run.
import { OUT_OF_SERVICE } from '../../dist/sandbox/witness/marks.js';

const PATH = /^\/apis?\/(?:[^/]+\/)?v1\/(?:namespaces\/[^/]+\/(?=.))?([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;
const VERBS = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' };
/** What Kubernetes adds to the names of a Deployment's and a DaemonSet's pods. */
const GENERATED = /(-[bcdfghjklmnpqrstvwxz2456789]{5,10}){1,2}$/;

/** Whether a request asks for a change. A dry run or an access review does not. */
export const isWrite = ({ method, url, body }) =>
  method in VERBS && !/reviews$|dryRun=/.test(url) && !body.includes('"dryRun"');

/** The name of a write, such as `patch node w1: sets rebootq/fence`. `prefix` is what the fleet puts before its nodes' names. */
export function nameOf({ method, url, body }, prefix) {
  const path = url.split('?')[0];
  const [, resource = path, name = '', subresource] = PATH.exec(path) ?? [];
  const sent = JSON.parse(body || '{}');
  const short = (text) => text.replace(prefix, '').replace(GENERATED, '');
  if (resource === 'events')
    return `create event ${sent.reason} on ${short(sent.involvedObject?.name ?? '')}`;
  if (subresource === 'eviction') return `evict pod ${short(name)}`;
  const object = [resource.replace(/s$/, ''), short(name), subresource].filter(Boolean).join(' ');
  return `${VERBS[method]} ${object}${method === 'PATCH' ? `: ${changesIn(sent).join(', ')}` : ''}`;
}

function changesIn({ metadata = {}, spec = {}, status }) {
  const keys = Object.entries({ ...metadata.labels, ...metadata.annotations })
    .filter(([key]) => key.startsWith('rebootq/'))
    .sort(([a], [b]) => a.localeCompare(b));
  const set = keys.filter(([, value]) => value !== null);
  const cordon = spec.unschedulable === undefined ? [] : [spec.unschedulable ? 'cordons' : 'uncordons'];
  // A patch that sets a key also clears those that go with it, whether or not they are there.
  const marks =
    set.length > 0
      ? set.map(([key, value]) => `sets ${key}${stateIn(value)}`)
      : keys.slice(0, 1).map(([key]) => `clears ${key}`);
  // The steering taints that go with a mark depend on what the node had before.
  const isOutOfService = spec.taints?.some(({ key }) => key === OUT_OF_SERVICE);
  if (cordon.length + marks.length > 0)
    return [...cordon, ...marks, ...(isOutOfService ? ['taints as out of service'] : [])];
  if (spec.taints === undefined)
    return Object.keys({ ...metadata, ...spec, ...status }).filter((key) => key !== 'resourceVersion');
  // Kubernetes' own taints come and go by themselves.
  const taints = (spec.taints ?? [])
    .filter(({ key }) => key.startsWith('rebootq/') || key === OUT_OF_SERVICE)
    .map(({ key }) => key);
  return [`taints [${taints.sort().join(' ')}]`];
}

/** What tells two values of one annotation apart. */
function stateIn(value) {
  if (!value.startsWith('{')) return '';
  const { step, ended, parked, beat } = JSON.parse(value);
  const words = [step && `step ${step}`, ended ? 'ended' : beat && 'beat', parked && 'parked'].filter(
    Boolean,
  );
  return words.length > 0 ? ` (${words.join(', ')})` : '';
}
