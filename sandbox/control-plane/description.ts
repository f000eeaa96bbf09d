import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';

const schema = z.object({
  /** The process that owns the servers. */
  pid: z.number(),
  directory: z.string(),
  token: z.string(),
  controlUrl: z.string(),
  etcdUrl: z.string(),
  apiUrl: z.string(),
  temporalAddress: z.string(),
  temporalUiUrl: z.string().optional(),
  /** The nodes that have a real kubelet. */
  realNodes: z.array(z.string()).default([]),
  /** It holds a cluster so large that memory, and the time to start, count. */
  large: z.boolean().default(false),
});

/** All that another process needs in order to use a running control plane. */
export type Description = z.infer<typeof schema>;

const FILES = {
  description: 'sandbox.json',
  kubeconfig: 'kubeconfig',
  tokens: 'tokens.csv',
  serviceAccountKey: 'service-accounts.key',
  auditPolicy: 'audit-policy.json',
  certificates: 'certificates',
  certificate: 'certificates/apiserver.crt',
  key: 'certificates/apiserver.key',
  temporalConfig: 'temporal.toml',
  temporalData: 'temporal',
};

/** The path of one of a control plane's files. */
export function fileIn(directory: string, file: keyof typeof FILES): string {
  return join(directory, FILES[file]);
}

/** Reads the description that a control plane has left in its directory. */
export function readDescription(directory: string): Description {
  return schema.parse(JSON.parse(readFileSync(fileIn(directory, 'description'), 'utf8')));
}
