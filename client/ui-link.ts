import { InputError } from './errors.js';

/** The address of Temporal's UI: the one given, else `REBOOTQ_UI_URL`, else where a local dev server puts it. */
export function resolveUiUrl(given: string | undefined, address: string): string | undefined {
  const url = given || process.env.REBOOTQ_UI_URL;
  if (url) {
    if (/^https?:\/\//i.test(url) && URL.canParse(url)) return url.replace(/\/+$/, '');
    throw new InputError('--ui-url (or REBOOTQ_UI_URL) must be a URL, such as https://temporal.example.com.');
  }
  const [, host, port] = /^(localhost|127(?:\.\d+){3}|\[::1\]):(\d+)$/.exec(address) ?? [];
  return host === undefined ? undefined : `http://${host}:${Number(port) + 1000}`;
}

/** The path of a workflow's page in the UI: of one run, or of whichever is latest. */
export function uiPath(namespace: string, workflowId: string, runId?: string): string {
  const page = `/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(workflowId)}`;
  return runId ? `${page}/${runId}` : page;
}
