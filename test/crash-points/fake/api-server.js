import { matches } from '../../../dist/sandbox/kube/selector.js';

const PATH = /^\/apis?\/(?:[^/]+\/)?v1\/(?:namespaces\/([^/]+)\/(?=.))?([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;
/** The lists that a strategic merge patch merges, and by which field. */
const MERGE_KEYS = { conditions: 'type', ownerReferences: 'uid' };
const SUFFIX_LETTERS = 'bcdfghjklmnpqrstvwxz';

/** Kubernetes keeps its times to the second. */
const timestamp = (at = Date.now()) => new Date(at).toISOString().replace(/\.\d+/, '');

class Refusal extends Error {
  constructor(code, reason, message, details) {
    super(message);
    this.status = { kind: 'Status', status: 'Failure', code, reason, message, details };
  }
}

function merged(old, patch, strategic, field) {
  const key = strategic && Array.isArray(patch) && MERGE_KEYS[field];
  if (key) {
    const given = (item) => patch.find((other) => other[key] === item[key]);
    const added = patch.filter((item) => !old?.some((other) => other[key] === item[key]));
    return [...(old ?? []).map((item) => merged(item, given(item) ?? {})), ...added];
  }
  if (patch?.constructor !== Object) return field?.endsWith('Time') ? timestamp(patch) : patch;
  const result = { ...old };
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) delete result[name];
    else if (value !== undefined) result[name] = merged(result[name], value, strategic, name);
  }
  return result;
}

function filterOf(resource, namespace, query) {
  const [labels, fields] = [query.get('labelSelector'), query.get('fieldSelector')];
  const hasField = (object, term) => {
    const [, path, not, value] = /^([\w.]+)(!?)==?(.*)$/.exec(term);
    return ((path.split('.').reduce((part, step) => part?.[step], object) ?? '') === value) === !not;
  };
  return (kind, object) =>
    kind === resource &&
    (!namespace || object.metadata.namespace === namespace) &&
    (!labels || matches(labels, object.metadata.labels)) &&
    (!fields || fields.split(',').every((term) => hasField(object, term)));
}

/** An API server in memory, with versions, preconditions, watches, graceful deletion and evictions. Objects are never changed in place. */
export class ApiServer {
  /** Is called after each change. */
  onChange = () => {};
  #objects = new Map();
  #changes = [];
  #watches = new Set();
  #created = 0;

  all(resource) {
    return [...this.#of(resource).values()];
  }

  /** Answers a request with `{ code, body }`, or a watch with `{ code, watch(send) }`, which returns how to end it. */
  answer({ method, url, type, body }) {
    const { pathname, searchParams: query } = new URL(url, 'https://fake');
    const [, namespace, resource, name, subresource] = PATH.exec(pathname) ?? [];
    if (!resource || query.has('dryRun')) throw new Error(`The fake cluster cannot answer ${method} ${url}.`);
    const about = { resource, namespace, name, subresource };
    if (query.has('watch')) {
      const filter = filterOf(resource, namespace, query);
      return { code: 200, about, watch: (send) => this.#watch(filter, query.get('resourceVersion'), send) };
    }
    try {
      const result = this.#carryOut(method, about, query, JSON.parse(body || '{}'), type);
      return { code: method === 'POST' ? 201 : 200, about, body: JSON.stringify(result ?? {}) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { code: error.status.code, about, body: JSON.stringify(error.status) };
    }
  }

  create(resource, { metadata, ...rest }) {
    const number = ++this.#created;
    const suffix = [4, 3, 2, 1, 0].map((place) => SUFFIX_LETTERS[Math.floor(number / 20 ** place) % 20]);
    const name = metadata.name ?? metadata.generateName + suffix.join('');
    const own = { name, uid: `uid-${number}`, generation: 1, creationTimestamp: timestamp() };
    const defaults = resource === 'pods' && {
      spec: { restartPolicy: 'Always' },
      status: { phase: 'Pending' },
    };
    return this.#store(resource, 'ADDED', merged(defaults, { ...rest, metadata: { ...metadata, ...own } }));
  }

  patch(resource, object, patch, strategic = false) {
    const result = merged(object, patch, strategic);
    return JSON.stringify(result) === JSON.stringify(object)
      ? object
      : this.#store(resource, 'MODIFIED', result);
  }

  /** A pod that has a node goes only when its kubelet deletes it with no grace. */
  delete(resource, object, grace = 30) {
    if (resource !== 'pods' || !object.spec.nodeName || grace === 0)
      return this.#store(resource, 'DELETED', object);
    if (object.metadata.deletionTimestamp) return object;
    const metadata = {
      deletionTimestamp: timestamp(Date.now() + grace * 1000),
      deletionGracePeriodSeconds: grace,
    };
    return this.patch(resource, object, { metadata });
  }

  #carryOut(method, { resource, namespace, name, subresource }, query, sent, type) {
    if (resource.endsWith('reviews')) return { status: { allowed: true } };
    if (!name && method === 'POST') return this.create(resource, merged(sent, { metadata: { namespace } }));
    if (!name) {
      const filter = filterOf(resource, namespace, query);
      const items = this.all(resource).filter((object) => filter(resource, object));
      if (method === 'DELETE') for (const item of items) this.delete(resource, item, sent.gracePeriodSeconds);
      return { items, metadata: { resourceVersion: String(this.#changes.length) } };
    }
    const object = this.#of(resource).get(`${namespace}/${name}`);
    if (!object)
      throw new Refusal(404, 'NotFound', `${resource} "${name}" not found`, { name, kind: resource });
    const options = sent.deleteOptions ?? sent;
    const wanted = (method === 'PATCH' ? sent.metadata : options.preconditions) ?? {};
    if (['uid', 'resourceVersion'].some((field) => wanted[field] && wanted[field] !== object.metadata[field]))
      throw new Refusal(409, 'Conflict', 'the object has been modified');
    if (method === 'GET') return object;
    if (method === 'PATCH') return this.patch(resource, object, sent, type.includes('strategic'));
    if (subresource === 'eviction') this.#chargeBudget(object);
    else if (method !== 'DELETE') throw new Error(`The fake cluster cannot ${method} ${resource}.`);
    return this.delete(resource, object, options.gracePeriodSeconds);
  }

  #chargeBudget({ metadata, status }) {
    const budget = this.all('poddisruptionbudgets').find(({ spec }) =>
      matches(spec.selector, metadata.labels),
    );
    if (!budget || metadata.deletionTimestamp || status.phase !== 'Running') return;
    const disruptionsAllowed = budget.status.disruptionsAllowed - 1;
    if (disruptionsAllowed >= 0)
      return void this.patch('poddisruptionbudgets', budget, { status: { disruptionsAllowed } });
    const message = "Cannot evict pod as it would violate the pod's disruption budget.";
    throw new Refusal(429, 'TooManyRequests', message, { causes: [{ reason: 'DisruptionBudget', message }] });
  }

  #of(resource) {
    if (!this.#objects.has(resource)) this.#objects.set(resource, new Map());
    return this.#objects.get(resource);
  }

  #store(resource, type, given) {
    const object = merged(given, { metadata: { resourceVersion: String(this.#changes.length + 1) } });
    const key = `${object.metadata.namespace}/${object.metadata.name}`;
    if (type === 'DELETED') this.#of(resource).delete(key);
    else this.#of(resource).set(key, object);
    const change = { resource, object, line: `${JSON.stringify({ type, object })}\n` };
    this.#changes.push(change);
    for (const tell of this.#watches) tell(change);
    this.onChange();
    return object;
  }

  #watch(filter, since, send) {
    const tell = ({ resource, object, line }) => filter(resource, object) && send(line);
    this.#changes.slice(Number(since)).forEach(tell);
    this.#watches.add(tell);
    return () => this.#watches.delete(tell);
  }
}
