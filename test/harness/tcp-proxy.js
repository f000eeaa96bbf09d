import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { freePort } from '../../dist/worker/programs/free-port.js';

/** Stands in front of a loopback server, such as Temporal, and fails on request. */
export class TcpProxy {
  #sockets = new Set();
  #hanging = false;
  #server;
  #port;

  static async start(address) {
    const proxy = new TcpProxy();
    proxy.#port = await freePort();
    proxy.#server = createServer({ noDelay: true }, (client) => {
      const server = connect({ host: '127.0.0.1', port: Number(address.split(':').at(-1)), noDelay: true });
      proxy.#relay(client, server);
      proxy.#relay(server, client);
    });
    await proxy.heal();
    return proxy;
  }

  get address() {
    return `127.0.0.1:${this.#port}`;
  }

  /** Drops the open connections. New ones work. */
  cut() {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Drops the open connections and closes the port, until `heal`. */
  refuse() {
    this.#server.close();
    this.cut();
  }

  /** Passes nothing on, until `heal`. */
  hang() {
    this.#hanging = true;
    for (const socket of this.#sockets) socket.pause();
  }

  async heal() {
    this.#hanging = false;
    for (const socket of this.#sockets) socket.resume();
    if (!this.#server.listening) await once(this.#server.listen(this.#port, '127.0.0.1'), 'listening');
  }

  #relay(from, to) {
    this.#sockets.add(from);
    from.on('data', (chunk) => to.write(chunk));
    from.on('error', () => to.destroy());
    from.on('close', () => {
      this.#sockets.delete(from);
      to.destroySoon();
    });
    if (this.#hanging) from.pause();
  }
}
