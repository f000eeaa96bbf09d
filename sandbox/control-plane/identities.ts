import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { fileIn } from './description.js';

/** The API server reads its tokens once, so this many users are made ahead and handed out in turn. */
export const USER_COUNT = 4096;

const AUDITED_GROUP = 'sandbox:audited';

/** The name and token of one of the audited users. */
export function auditedUser(adminToken: string, index: number): { name: string; token: string } {
  return { name: `worker-${index}`, token: `${adminToken}-${index}` };
}

/** Writes who may call the API server, and whose calls it records: not the control plane's own. */
export function writeIdentities(directory: string, adminToken: string): void {
  const users = Array.from({ length: USER_COUNT }, (_, index) => auditedUser(adminToken, index));
  const lines = [
    `${adminToken},sandbox,sandbox,system:masters`,
    ...users.map(({ name, token }) => `${token},${name},${name},"system:masters,${AUDITED_GROUP}"`),
  ];
  writeFileSync(fileIn(directory, 'tokens'), lines.join('\n'), { mode: 0o600 });

  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const pem = privateKey.export({ type: 'pkcs1', format: 'pem' });
  writeFileSync(fileIn(directory, 'serviceAccountKey'), pem, { mode: 0o600 });

  const userGroups = [AUDITED_GROUP, 'system:serviceaccounts'];
  const policy = {
    apiVersion: 'audit.k8s.io/v1',
    kind: 'Policy',
    omitStages: ['RequestReceived'],
    rules: [
      { userGroups, level: 'Metadata', verbs: ['watch'], omitStages: ['ResponseComplete'] },
      { userGroups, level: 'Request', verbs: ['delete', 'patch'] },
      { userGroups, level: 'Request', resources: [{ group: '', resources: ['pods/eviction'] }] },
      { userGroups, level: 'Metadata' },
      { level: 'None' },
    ],
  };
  writeFileSync(fileIn(directory, 'auditPolicy'), JSON.stringify(policy));
}
