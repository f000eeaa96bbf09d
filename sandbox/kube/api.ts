import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { collectionPath, type Stored } from './objects.js';

/** Where an API server is, and who calls it. */
export interface Credentials {
  url: string;
  /** PEM. */
  ca: string;
  token: string;
}

/** An object to create. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name?: string; namespace?: string; [field: string]: unknown };
  [field: string]: unknown;
}

/** The API server refused a request. */
class ApiError extends Error {
  override readonly name = 'ApiError';
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

/** Whether `error` is the API server's answer with one of these codes. */
export function hasCode(error: unknown, ...codes: number[]): boolean {
  return error instanceof ApiError && codes.includes(error.code);
}

/** The name under which `managedFields` records what the sandbox, or a test through it, has written. */
export const SANDBOX_MANAGER = 'sandbox';

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  json: 'application/json-patch+json',
};

/** A small Kubernetes client. It shares no code with the product's, and loads in no time. */
export class Api {
  readonly #calls: Agent;
  readonly #watches: Agent;

  constructor(
    readonly credentials: Credentials,
    private readonly userAgent = SANDBOX_MANAGER,
  ) {
    this.#calls = new Agent({ ca: credentials.ca, keepAlive: true, maxSockets: 32 });
    this.#watches = new Agent({ ca: credentials.ca });
  }

  get<T = Stored>(path: string): Promise<T> {
    return this.request('GET', path);
  }

  /** Like `get`, with undefined for an object that does not exist. */
  find<T = Stored>(path: string): Promise<T | undefined> {
    return this.get<T>(path).catch(unlessAbsent);
  }

  async list<T = Stored>(path: string, query: Record<string, string> = {}): Promise<T[]> {
    return (await this.get<{ items: T[] }>(`${path}?${new URLSearchParams(query).toString()}`)).items;
  }

  post<T = Stored>(path: string, body: unknown): Promise<T> {
    return this.request('POST', path, body);
  }

  create<T = Stored>(manifest: Manifest): Promise<T> {
    return this.post(
      collectionPath(manifest.apiVersion, manifest.kind, manifest.metadata.namespace),
      manifest,
    );
  }

  patch<T = Stored>(path: string, body: unknown, type: keyof typeof PATCH_TYPES = 'merge'): Promise<T> {
    return this.request('PATCH', path, body, PATCH_TYPES[type]);
  }

  /** Deletes an object or a collection. One that is already gone is no error. */
  async delete(path: string, options: object = {}): Promise<void> {
    await this.request('DELETE', path, options).catch(unlessAbsent);
  }

  async request<T>(method: string, path: string, body?: unknown, type = 'application/json'): Promise<T> {
    const response = await this.#send(method, path, { agent: this.#calls, timeout: 120_000 }, body, type);
    const reply = await text(response);
    return (response.headers['content-type']?.includes('json') ? JSON.parse(reply) : reply) as T;
  }

  /** Opens a response that goes on until `signal` aborts, such as a watch. */
  stream(path: string, signal: AbortSignal): Promise<IncomingMessage> {
    return this.#send('GET', path, { agent: this.#watches, signal });
  }

  close(): void {
    this.#calls.destroy();
    this.#watches.destroy();
  }

  async #send(method: string, path: string, options: object, body?: unknown, type?: string) {
    const payload = body === undefined ? undefined : JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${this.credentials.token}`,
      'user-agent': this.userAgent,
      ...(payload && { 'content-type': type, 'content-length': Buffer.byteLength(payload) }),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const call = request(this.credentials.url + path, { method, headers, ...options }, resolve);
      call.on('timeout', () => call.destroy(new Error(`${method} ${path} timed out`)));
      call.on('error', reject).end(payload);
    });
    const code = response.statusCode ?? 0;
    if (code >= 300) throw new ApiError(code, `${method} ${path}: ${code} ${await text(response)}`);
    return response;
  }
}

function unlessAbsent(error: unknown): undefined {
  if (hasCode(error, 404)) return undefined;
  throw error;
}
