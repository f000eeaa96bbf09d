import { setTimeout as sleep } from 'node:timers/promises';
import { type Api, hasCode } from './api.js';
import type { Stored } from './objects.js';

/** Hears of a change. `now` is undefined for an object that went, `before` for one that came. */
export type Listener<T> = (now: T | undefined, before: T | undefined) => void;

interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR';
  object: T;
}

/** A copy of a collection, kept up to date by a watch that outlasts restarts of the API server. */
export class Informer<T extends Stored> {
  /** By UID. */
  readonly objects = new Map<string, T>();
  readonly #listeners: Listener<T>[] = [];
  readonly #stopped = new AbortController();
  #version = '';

  constructor(
    private readonly api: Api,
    /** A collection's path with a query, which may be empty: `/api/v1/pods?`. */
    readonly path: string,
    private readonly keep: (object: T) => boolean = () => true,
  ) {}

  listen(listener: Listener<T>): void {
    this.#listeners.push(listener);
  }

  /** Follows the collection from now on. What it already holds is not read: it belongs to others. */
  async start(): Promise<void> {
    this.#version = (await this.api.get<Stored>(`${this.path}&limit=1`)).metadata.resourceVersion;
    void this.#run();
  }

  /** Tells listeners of an object that was there before the start, unless a newer version has been seen. */
  assume(object: T): void {
    if (!this.objects.has(object.metadata.uid)) this.#set(object.metadata.uid, object);
  }

  /** Whether listeners have heard of this version of an object, and so of all that came before it. */
  hasSeen({ metadata }: Stored): boolean {
    return Number(this.#version) >= Number(metadata.resourceVersion);
  }

  stop(): void {
    this.#stopped.abort();
  }

  async #run(): Promise<void> {
    let expired = false;
    while (!this.#stopped.signal.aborted) {
      try {
        if (expired) await this.#relist();
        expired = await this.#watch();
      } catch (error) {
        // Anything but a failed call is a bug in a listener.
        if ((error as { code?: unknown }).code === undefined) throw error;
        expired ||= hasCode(error, 410);
        await sleep(200);
      }
    }
  }

  /** Returns whether the watch ended because its version is too old. */
  async #watch(): Promise<boolean> {
    const query = `watch=1&allowWatchBookmarks=true&resourceVersion=${this.#version}`;
    const response = await this.api.stream(`${this.path}&${query}`, this.#stopped.signal);
    let rest = '';
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      const lines = (rest + chunk).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) {
        const { type, object } = JSON.parse(line) as WatchEvent<T>;
        if (type === 'ERROR') return true;
        if (type !== 'BOOKMARK') this.#set(object.metadata.uid, type === 'DELETED' ? undefined : object);
        this.#version = object.metadata.resourceVersion;
      }
    }
    return false;
  }

  async #relist(): Promise<void> {
    const { items, metadata } = await this.api.get<Stored & { items: T[] }>(this.path);
    const present = new Set(items.map((item) => item.metadata.uid));
    for (const uid of this.objects.keys()) if (!present.has(uid)) this.#set(uid, undefined);
    for (const item of items) this.#set(item.metadata.uid, item);
    this.#version = metadata.resourceVersion;
  }

  #set(uid: string, object: T | undefined): void {
    const before = this.objects.get(uid);
    const now = object && this.keep(object) ? object : undefined;
    if (now?.metadata.resourceVersion === before?.metadata.resourceVersion) return;
    if (now) this.objects.set(uid, now);
    else this.objects.delete(uid);
    for (const listener of this.#listeners) listener(now, before);
  }
}
