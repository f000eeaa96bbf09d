import { unescape } from 'node:querystring';

const MAX_BODY = 4 * 1024 * 1024;

/**
 * Calls a URL from the settings. A URL may hold a secret, so an error says only what went wrong.
 * A user and password in it become basic authentication, as in curl.
 */
export async function callUrl(
  address: string | URL,
  { signal, timeout, json }: { signal?: AbortSignal; timeout: number; json?: unknown },
): Promise<string> {
  const late = AbortSignal.timeout(timeout);
  let why: string;
  try {
    const url = new URL(address);
    const headers = new Headers(json === undefined ? {} : { 'Content-Type': 'application/json' });
    if (url.username || url.password) {
      const credentials = Buffer.from(unescape(`${url.username}:${url.password}`));
      headers.set('Authorization', `Basic ${credentials.toString('base64')}`);
      url.username = url.password = '';
    }
    const response = await fetch(url, {
      headers,
      signal: signal ? AbortSignal.any([signal, late]) : late,
      // A POST that is redirected may turn into a GET, whose 200 would hide that nothing was posted.
      ...(json !== undefined && { method: 'POST', body: JSON.stringify(json), redirect: 'manual' }),
    });
    const body = await bodyOf(response);
    if (response.ok && body !== undefined) return body;
    why = response.ok ? 'its answer is too long' : `it answered ${response.status}`;
  } catch (error) {
    signal?.throwIfAborted();
    const { code } = ((error as Error).cause ?? error) as { code?: unknown };
    why = late.aborted
      ? 'it did not answer in time'
      : `the request failed${typeof code === 'string' ? ` (${code})` : ''}`;
  }
  // With no cause, which would carry the URL into logs.
  throw new Error(why);
}

/** Undefined if it is too long. */
async function bodyOf({ body }: Response): Promise<string | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > MAX_BODY) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
