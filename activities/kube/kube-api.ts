import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { KubernetesObject } from '@kubernetes/client-node';
import { withDeadline } from '../http/deadline.js';
import type { Retries } from '../http/send.js';
import { isNotFound, KubeError } from './kube-error.js';
import { loadKubeconfig, type KubeconfigChoice } from './kubeconfig.js';
import { pathOf } from './paths.js';
import { readList } from './read-list.js';
import { Transport } from './transport.js';

const TIMEOUT = 7_000;
const PAGE_SIZE = 500;

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
};

export interface CallOptions {
  signal?: AbortSignal;
  query?: Record<string, string | undefined>;
  /** Ask for metadata alone, so that a Secret's data never reaches this process. */
  metadataOnly?: boolean;
  /** Milliseconds, for each request. */
  timeout?: number;
  /** `inTime` by default, so that a retry never makes a check older than its timeout allows. */
  retries?: Retries;
}

interface Call extends CallOptions {
  body?: unknown;
  headers?: Record<string, string | undefined>;
}

const metadataAccept = (kind: string): Record<string, string> => ({
  accept: `application/json;as=${kind};g=meta.k8s.io;v=v1`,
});

/** The Kubernetes API, by path. Every call has a timeout and fails with a `KubeError`. Timestamps stay strings. */
export class KubeApi {
  private constructor(private readonly transport: Transport) {}

  /** Reads the kubeconfig. It makes no request. */
  static load(choice?: KubeconfigChoice): KubeApi {
    return new KubeApi(new Transport(loadKubeconfig(choice)));
  }

  /** The server's address without credentials, for messages. */
  get server(): string {
    return this.transport.server;
  }

  /** Undefined only if Kubernetes says that there is no such object. */
  async get<T>(path: string, options: CallOptions = {}): Promise<T | undefined> {
    const headers = options.metadataOnly ? metadataAccept('PartialObjectMetadata') : {};
    try {
      return await this.call<T>('GET', path, { ...options, headers });
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    }
  }

  /** A small request that shows whether the server answers and lets this client in. */
  async ping(options: CallOptions): Promise<void> {
    await this.call('GET', pathOf('nodes'), { ...options, query: { limit: '1' } });
  }

  /** Reads a list page by page, keeping of each item only what `keep` returns. */
  async list<T, Kept>(
    path: string,
    keep: (item: T) => Kept,
    options: CallOptions = {},
  ): Promise<{ items: Kept[]; resourceVersion: string }> {
    const headers = options.metadataOnly ? metadataAccept('PartialObjectMetadataList') : {};
    const items: Kept[] = [];
    for (let next: string | undefined; ;) {
      const query = { limit: String(PAGE_SIZE), ...options.query, continue: next };
      const page = await this.exchange('GET', path, this.compressed({ ...options, query, headers }), (body) =>
        readList<T>(body, (item) => items.push(keep(item))),
      );
      next = page.continue;
      if (!next) return { items, resourceVersion: page.resourceVersion ?? '' };
    }
  }

  /**
   * Sent once, unless `retries` is given. A 429 to an eviction may be a budget's answer, and a reboot pod must
   * follow its checks at once, so their callers decide what comes next.
   */
  create<T = KubernetesObject>(path: string, body: unknown, options?: CallOptions): Promise<T> {
    return this.call('POST', path, { retries: 'never', ...options, body });
  }

  /** A merge patch that carries `metadata.resourceVersion` or `metadata.uid` fails if that has changed. */
  patch<T>(path: string, type: keyof typeof PATCH_TYPES, body: unknown, options?: CallOptions): Promise<T> {
    return this.call('PATCH', path, { ...options, body, headers: { 'content-type': PATCH_TYPES[type] } });
  }

  /** Deletes that very object, and not another that has taken its name. */
  async delete(
    path: string,
    preconditions: { uid: string; resourceVersion?: string },
    options: CallOptions & { gracePeriodSeconds?: number } = {},
  ): Promise<void> {
    const body = { preconditions, gracePeriodSeconds: options.gracePeriodSeconds };
    await this.call('DELETE', path, { ...options, body });
  }

  /** Opens a reply that does not end, such as a watch. Only the wait for its headers has a timeout. */
  stream(path: string, options: CallOptions): Promise<Readable> {
    return this.exchange('GET', path, options, (body) => Promise.resolve(body));
  }

  private call<T>(method: string, path: string, call: Call): Promise<T> {
    return this.exchange(
      method,
      path,
      this.compressed(call),
      async (body) => JSON.parse(await text(body)) as T,
    );
  }

  private compressed(call: Call): Call {
    const encoding = this.transport.cluster.disableCompression ? undefined : 'gzip';
    return { ...call, headers: { 'accept-encoding': encoding, ...call.headers } };
  }

  private async exchange<T>(
    method: string,
    path: string,
    { query = {}, body, headers, signal, timeout = TIMEOUT, retries = 'inTime' }: Call,
    read: (body: Readable) => Promise<T>,
  ): Promise<T> {
    const given = Object.entries(query).filter((pair): pair is [string, string] => Boolean(pair[1]));
    const request = {
      method,
      path: given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path,
      headers: { accept: 'application/json', 'content-type': 'application/json', ...headers },
      body: body === undefined ? undefined : JSON.stringify(body),
      retries,
    };
    try {
      return await withDeadline(timeout, signal, async (deadline) => {
        const reply = await this.transport.send(request, deadline);
        if (reply.statusCode < 300) return read(reply.body);
        const retryAfter = reply.headers['retry-after']?.toString();
        throw KubeError.fromReply(`${method} ${path}`, reply.statusCode, await text(reply.body), retryAfter);
      });
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof KubeError) throw error;
      const message = `cannot reach the Kubernetes API at ${this.server}: ${this.transport.explain(error)}`;
      throw new KubeError(message, 0);
    }
  }
}
