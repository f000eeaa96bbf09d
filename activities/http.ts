/**
 * Calls a URL from the settings. A URL may hold a secret, so an error says only what went wrong.
 * A user and password in it become basic authentication, as in curl.
 */
export async function callUrl(
  address: string | URL,
  { signal, timeout, json }: { signal?: AbortSignal; timeout: number; json?: unknown },
): Promise<string> {
  const late = AbortSignal.timeout(timeout);
  let response: Response;
  try {
    const url = new URL(address);
    const headers = new Headers(json === undefined ? {} : { 'Content-Type': 'application/json' });
    if (url.username) {
      headers.set('Authorization', `Basic ${btoa(decodeURIComponent(`${url.username}:${url.password}`))}`);
      url.username = url.password = '';
    }
    response = await fetch(url, {
      headers,
      signal: signal ? AbortSignal.any([signal, late]) : late,
      ...(json !== undefined && { method: 'POST', body: JSON.stringify(json), redirect: 'error' }),
    });
    const body = await response.text();
    if (response.ok) return body;
  } catch (error) {
    signal?.throwIfAborted();
    const { code } = ((error as Error).cause ?? error) as { code?: unknown };
    const why = late.aborted
      ? 'it did not answer in time'
      : `the request failed${typeof code === 'string' ? ` (${code})` : ''}`;
    // eslint-disable-next-line preserve-caught-error -- the cause would carry the URL into logs
    throw new Error(why);
  }
  throw new Error(`it answered ${response.status}`);
}
