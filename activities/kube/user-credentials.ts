import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import type { Cluster, User } from '@kubernetes/client-node';
import type { Authenticator } from '@kubernetes/client-node/dist/auth.js';
import { AzureAuth } from '@kubernetes/client-node/dist/azure_auth.js';
import { ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js';
import { FileAuth } from '@kubernetes/client-node/dist/file_auth.js';
import { GoogleCloudPlatformAuth } from '@kubernetes/client-node/dist/gcp_auth.js';
import { OpenIDConnectAuth } from '@kubernetes/client-node/dist/oidc_auth.js';

const AUTH_PROVIDERS = [AzureAuth, GoogleCloudPlatformAuth, ExecAuth, FileAuth, OpenIDConnectAuth];

const pemOf = (file: string | undefined, base64: string | undefined): Buffer | undefined =>
  file ? readFileSync(file) : base64 ? Buffer.from(base64, 'base64') : undefined;

/** What a kubeconfig gives a request, apart from a plugin's credentials. */
export class UserCredentials {
  private readonly user: User;
  private readonly provider: Authenticator | undefined;

  constructor(
    private readonly cluster: Cluster,
    user: User,
  ) {
    this.user = { ...user, exec: undefined };
    this.provider = AUTH_PROVIDERS.map((Provider) => new Provider()).find((it) =>
      it.isAuthProvider(this.user),
    );
  }

  /** Files are read each time, as they rotate. */
  async read(): Promise<RequestOptions> {
    const { cluster, user } = this;
    const headers: Record<string, string> = user.impersonateUser
      ? { 'Impersonate-User': user.impersonateUser }
      : {};
    const options = {
      ca: pemOf(cluster.caFile, cluster.caData),
      cert: pemOf(user.certFile, user.certData),
      key: pemOf(user.keyFile, user.keyData),
      servername: cluster.tlsServerName || undefined,
      rejectUnauthorized: !cluster.skipTLSVerify,
      auth: user.username ? `${user.username}:${user.password}` : undefined,
      headers,
    };
    await this.provider?.applyAuthentication(user, options);
    if (user.token) headers.Authorization = `Bearer ${user.token}`;
    return options;
  }
}
