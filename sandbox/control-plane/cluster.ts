import { Api, type Credentials } from '../kube/api.js';
import { AuditLog } from './audit-log.js';
import type { Description } from './description.js';
import { auditedUser } from './identities.js';
import { adminOf, auditFile } from './servers.js';

/** Someone whose requests the API server records. */
export interface User {
  name: string;
  credentials: Credentials;
  /** This user's requests, from when it was handed out. */
  audit: AuditLog;
}

/** One API server, as its clients see it. */
export class Cluster {
  /** Calls as the administrator, whose requests are not recorded. */
  readonly api: Api;

  constructor(
    private readonly description: Description,
    private readonly name: string,
    url: string,
    private readonly nextUser: () => Promise<number>,
  ) {
    this.api = new Api(adminOf(description, url));
  }

  /** A user who may do anything, and whom nobody else is using. */
  async newUser(): Promise<User> {
    const { name, token } = auditedUser(this.description.token, await this.nextUser());
    return this.#user(name, token);
  }

  /** An existing ServiceAccount as a user, with only the rights that RBAC gives it. */
  async serviceAccount(namespace: string, name: string): Promise<User> {
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    const { status } = await this.api.post<{ status: { token: string } }>(path, { spec: {} });
    return this.#user(`system:serviceaccount:${namespace}:${name}`, status.token);
  }

  #user(name: string, token: string): User {
    const audit = new AuditLog(auditFile(this.description, this.name), { user: name });
    return { name, credentials: { ...this.api.credentials, token }, audit };
  }
}
