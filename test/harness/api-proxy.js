import { once } from 'node:events';
import { STATUS_CODES } from 'node:http';
import { Agent, createServer, request as send } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { freePort } from '../../dist/worker/programs/free-port.js';

function status(code, fields) {
  const reason = STATUS_CODES[code].replaceAll(' ', '');
  const message = `the proxy answered ${code}`;
  return { kind: 'Status', apiVersion: 'v1', status: 'Failure', code, reason, message, ...fields };
}

/**
 * Stands in front of the API server, and fails or pauses chosen requests. A `match` is a function of
 * `{ method, url, body, watch }`, or a RegExp that is tried on `METHOD url body`. Each method that takes one
 * returns a rule: `{ hits, fired, remove() }`, where `fired` resolves once it has first done its work.
 */
export class ApiProxy {
  /** Each request so far, as `{ method, url, body, watch, at, code }`. */
  requests = [];
  /** What the test's callbacks threw. */
  errors = [];
  #rules = new Set();
  #watches = new Map();
  #healed = Promise.resolve();
  #heal = () => {};
  #agent;
  #port;
  #server;
  #target;

  static async start(target, tls) {
    const proxy = new ApiProxy();
    proxy.#target = target;
    proxy.#port = await freePort();
    proxy.#agent = new Agent({ ca: tls.cert, keepAlive: true });
    proxy.#server = createServer({ ...tls, keepAliveTimeout: 0 }, (incoming, response) => {
      proxy.#serve(incoming, response).catch(() => response.destroy());
    });
    await proxy.heal();
    return proxy;
  }

  get url() {
    return `https://127.0.0.1:${this.#port}`;
  }

  /** Answers in the server's place, by default every time. Other options are fields of the Status. */
  reply(match, code, { times = Infinity, headers, ...fields } = {}) {
    return this.#add(match, times, { reply: { code, headers, body: status(code, fields) } });
  }

  /** Awaits `callback(request)` before the server gets the request, by default once. It may set `request.swallowed`. */
  before(match, callback, { times = 1 } = {}) {
    return this.#add(match, times, { before: callback });
  }

  /** Awaits `callback(request)` when the server has answered but the client has not heard, by default once. */
  after(match, callback, { times = 1 } = {}) {
    return this.#add(match, times, { after: callback });
  }

  /** Lets the server act, then cuts the connection in place of its answer, by default once. */
  dropResponse(match, { times = 1 } = {}) {
    return this.#add(match, times, { drop: true });
  }

  /** Never passes on matching requests, nor answers them. */
  swallow(match, { times = Infinity } = {}) {
    return this.#add(match, times, { swallow: true });
  }

  /** Holds every request, and silences open watches, until `heal`. */
  hang() {
    this.#heal();
    this.#healed = new Promise((resolve) => (this.#heal = resolve));
    for (const upstream of this.#watches.values()) upstream.pause();
  }

  /** Drops the open connections and closes the port, until `heal`. */
  refuse() {
    this.#server.close().closeAllConnections();
  }

  /** Ends `hang` and `refuse`, and removes every rule. */
  async heal() {
    this.#rules.clear();
    this.#heal();
    for (const upstream of this.#watches.values()) upstream.resume();
    if (!this.#server.listening) await once(this.#server.listen(this.#port, '127.0.0.1'), 'listening');
  }

  /** Breaks the connection of each open watch. Returns how many there were. */
  cutWatches() {
    return this.#endWatches((response) => response.destroy());
  }

  /** Ends each open watch as the server does when its version is too old. Returns how many there were. */
  expireWatches() {
    const object = status(410, { reason: 'Expired', message: 'too old resource version' });
    return this.#endWatches((response) => response.end(`${JSON.stringify({ type: 'ERROR', object })}\n`));
  }

  close() {
    this.refuse();
    this.#agent.destroy();
  }

  #endWatches(end) {
    const watches = [...this.#watches];
    this.#watches.clear();
    for (const [response, upstream] of watches) {
      upstream.removeAllListeners('data').removeAllListeners('close').destroy();
      end(response);
    }
    return watches.length;
  }

  #add(match, times, action) {
    const test =
      match instanceof RegExp ? ({ method, url, body }) => match.test(`${method} ${url} ${body}`) : match;
    const rule = { hits: 0, test, times, ...action, remove: () => this.#rules.delete(rule) };
    rule.fired = new Promise((resolve) => (rule.fire = resolve));
    this.#rules.add(rule);
    return rule;
  }

  async #call(callback, request) {
    try {
      await callback?.(request);
    } catch (error) {
      this.errors.push(error);
    }
  }

  async #serve(incoming, response) {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming);
    const request = {
      method,
      url,
      body: String(body),
      watch: /[?&]watch=(true|1)/.test(url),
      at: Date.now(),
    };
    this.requests.push(request);
    await this.#healed;
    if (response.destroyed) return;

    const rules = [...this.#rules].filter((rule) => rule.hits < rule.times && rule.test(request));
    for (const rule of rules) rule.hits++;
    try {
      for (const { before } of rules) await this.#call(before, request);
      // A client that was killed meanwhile stands for one that died just before it sent the request.
      if (incoming.socket.destroyed || request.swallowed || rules.some(({ swallow }) => swallow)) return;
      const reply = rules.find((rule) => rule.reply)?.reply;
      if (reply) {
        response.writeHead((request.code = reply.code), {
          'content-type': 'application/json',
          ...reply.headers,
        });
        return void response.end(JSON.stringify(reply.body));
      }
      const upstream = await new Promise((resolve, reject) => {
        send(this.#target + url, { method, headers, agent: this.#agent }, resolve)
          .on('error', reject)
          .end(body);
      });
      upstream.on('error', () => {});
      request.code = upstream.statusCode;
      for (const { after } of rules) await this.#call(after, request);
      if (rules.some(({ drop }) => drop)) response.destroy();
      this.#relay(upstream, response, request.watch);
    } finally {
      for (const rule of rules) rule.fire(request);
    }
  }

  #relay(upstream, response, watch) {
    if (response.destroyed || upstream.destroyed)
      return void [upstream, response].map((end) => end.destroy());
    response.writeHead(upstream.statusCode, upstream.headers).flushHeaders();
    if (watch) this.#watches.set(response, upstream);
    // A watch is passed on in whole lines, so that an event of the proxy's own can follow at any time.
    let rest = Buffer.alloc(0);
    upstream.on('data', (chunk) => {
      const data = Buffer.concat([rest, chunk]);
      const end = watch ? data.lastIndexOf('\n') + 1 : data.length;
      rest = data.subarray(end);
      response.write(data.subarray(0, end));
    });
    upstream.on('close', () => (upstream.complete ? response.end(rest) : response.destroy()));
    response.on('close', () => {
      this.#watches.delete(response);
      upstream.destroy();
    });
  }
}
