import { writeFileSync } from 'node:fs';
import type { Credentials } from './api.js';

/** Writes a kubeconfig with one context, `sandbox`, and returns its path. */
export function writeKubeconfig(path: string, { url, ca, token }: Credentials): string {
  const name = 'sandbox';
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server: url, 'certificate-authority-data': btoa(ca) } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
  writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
  return path;
}
