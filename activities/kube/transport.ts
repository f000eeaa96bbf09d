import type { RequestOptions } from 'node:https';
import { createSecureContext } from 'node:tls';
import type { Dispatcher } from 'undici';
import { shorten } from '../../policy/blocker.js';
import { InputError, messageOf } from '../../values/errors.js';
import { redact } from '../../policy/redact.js';
import { LateError, type Deadline } from '../http/deadline.js';
import { basicAuthOf, dispatcherFor } from '../http/dispatcher.js';
import { parseProxy, proxyFor, type Proxy } from '../http/proxy.js';
import { send, type HttpReply, type HttpRequest } from '../http/send.js';
import { CredentialPlugin, execSchema, type PluginCredentials } from './credential-plugin.js';
import type { KubeCluster, Kubeconfig } from './kubeconfig.js';
import { UserCredentials } from './user-credentials.js';

/** The request was never sent. It has no `cause`, which could carry a secret into logs. */
class CredentialsError extends Error {
  constructor(why: string) {
    super(`the kubeconfig's credentials could not be had: ${why}`);
  }
}

/** `path` includes the query. */
type ApiRequest = Omit<HttpRequest, 'url'> & { path: string };

/** HTTP to the API server, with the credentials, TLS and proxy that kubectl would use. */
export class Transport {
  /** The address without its user and password, so that a message may show it. */
  readonly server: string;
  readonly cluster: KubeCluster;
  private readonly url: URL;
  private readonly proxy: Proxy | undefined;
  private readonly plugin: CredentialPlugin | undefined;
  private readonly credentials: UserCredentials;
  private connections: { identity: string; dispatcher: Dispatcher } | undefined;

  constructor({ cluster, user: given }: Kubeconfig) {
    this.cluster = cluster;
    const url = URL.parse(cluster.server);
    if (url?.protocol !== 'https:' && url?.protocol !== 'http:')
      throw new InputError(
        `The kubeconfig's server for "${cluster.name}" is not an https:// or http:// URL.`,
      );
    this.url = url;
    this.server = url.origin + url.pathname.replace(/\/+$/, '');
    this.proxy = cluster.proxyUrl
      ? parseProxy(cluster.proxyUrl, "the kubeconfig's proxy-url")
      : proxyFor(url, 'kubectl');

    // Credentials are sent in the clear only if the kubeconfig has given up on security.
    const inClear = url.protocol === 'http:' && !cluster.skipTLSVerify;
    const user = inClear ? { name: given.name, impersonateUser: given.impersonateUser } : given;
    const hasOwn = [user.token, user.username, user.certData, user.certFile, user.authProvider].some(Boolean);
    if (user.exec && !hasOwn) {
      const exec = execSchema.safeParse(user.exec);
      if (!exec.success) {
        const key = ['exec', ...(exec.error.issues[0]?.path ?? [])].join('.');
        throw new InputError(`The kubeconfig's user "${user.name}" has no valid ${key}.`);
      }
      this.plugin = new CredentialPlugin(exec.data, cluster);
    }
    this.credentials = new UserCredentials(cluster, user);
  }

  /** Resolves when the reply's headers have come. */
  async send(request: ApiRequest, deadline: Deadline): Promise<HttpReply> {
    const credentials = await this.fromPlugin();
    const reply = await this.sendWith(credentials, request, deadline);
    if (reply.statusCode !== 401 || !credentials) return reply;
    // The server has done nothing with a request whose credentials it refused, so a write too may be sent again.
    reply.body.destroy();
    this.plugin?.forget(credentials);
    return this.sendWith(await this.fromPlugin(), request, deadline);
  }

  /** Says why a request got no reply. */
  explain(error: unknown): string {
    if (error instanceof LateError && this.plugin?.isRunning)
      return "the kubeconfig's credential plugin did not answer";
    // Node gives an error with no message when each of a name's addresses has refused.
    const why = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    if (!this.proxy || error instanceof CredentialsError) return why;
    const remedy = this.cluster.proxyUrl ? '' : `; to go past it, add ${this.url.hostname} to NO_PROXY`;
    return `${why} (through the proxy in ${this.proxy.source}${remedy})`;
  }

  private async fromPlugin(): Promise<PluginCredentials | undefined> {
    return this.plugin?.credentials().catch((error: unknown) => {
      throw new CredentialsError(messageOf(error));
    });
  }

  private async sendWith(
    plugin: PluginCredentials | undefined,
    { path, ...request }: ApiRequest,
    deadline: Deadline,
  ): Promise<HttpReply> {
    const options = await this.credentials.read().catch((error: unknown) => {
      // An auth provider may run a command too, and quote what it printed.
      const said = error instanceof SyntaxError ? 'its answer is not JSON' : messageOf(error).trim();
      throw new CredentialsError(shorten(redact(said.split('\n').at(-1) ?? '', [], process.env), 200));
    });
    deadline.signal.throwIfAborted();
    const { Authorization: bearer, ...impersonation } = (options.headers ?? {}) as Record<string, string>;
    const basic = options.auth
      ? `Basic ${Buffer.from(options.auth).toString('base64')}`
      : basicAuthOf(this.url);
    // The client gives a token file as it is, and a header may not end in a newline.
    const authorization = (plugin?.token ? `Bearer ${plugin.token}` : (bearer ?? basic))?.trim();
    const dispatcher = this.dispatcherWith({
      ...options,
      ...(plugin?.clientKeyData && { cert: plugin.clientCertificateData ?? '', key: plugin.clientKeyData }),
    });
    const headers = { ...impersonation, authorization, ...request.headers };
    return send(dispatcher, { ...request, url: new URL(this.server + path), headers }, deadline);
  }

  /**
   * A connection keeps the certificate that it was opened with, so a rotated certificate needs new connections.
   * Open watches keep their old ones.
   */
  private dispatcherWith({ ca, cert, key, servername, rejectUnauthorized }: RequestOptions): Dispatcher {
    const identity = [ca, cert].join();
    if (this.connections?.identity !== identity) {
      // Go trusts any certificate that it is given as an authority. OpenSSL wants a root unless it is told.
      const secureContext = createSecureContext({ ca, cert, key, allowPartialTrustChain: ca !== undefined });
      const tls = { secureContext, servername, ...(rejectUnauthorized === false && { rejectUnauthorized }) };
      this.connections = { identity, dispatcher: dispatcherFor(this.url.origin, this.proxy, tls) };
    }
    return this.connections.dispatcher;
  }
}
