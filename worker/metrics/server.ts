import { once } from 'node:events';
import { createServer } from 'node:http';
import { Registry } from 'prom-client';
import { RebootqError, messageOf } from '../../client/errors.js';
import type { ListenAddress } from './address.js';
import { Monitor } from './monitor.js';

interface Reply {
  code: number;
  body: string;
  type?: string;
}

async function answer(monitor: Monitor, method = '', url = ''): Promise<Reply> {
  if (method !== 'GET' && method !== 'HEAD') return { code: 405, body: 'Use GET.\n' };
  switch (url.split('?')[0]) {
    case '/metrics':
      return { code: 200, body: await monitor.metrics(), type: Registry.PROMETHEUS_CONTENT_TYPE };
    case '/healthz':
      return { code: 200, body: 'ok\n' };
    case '/readyz': {
      const problems = await monitor.problems();
      return problems.length > 0
        ? { code: 503, body: `${problems.join('\n')}\n` }
        : { code: 200, body: 'ok\n' };
    }
    default:
      return { code: 404, body: 'There are /metrics, /healthz and /readyz.\n' };
  }
}

/** Serves `/metrics`, `/healthz` and `/readyz` for as long as the process lives. */
export async function serveMetrics({ host, port }: ListenAddress, queue: string): Promise<Monitor> {
  const monitor = new Monitor(queue);
  const server = createServer((request, response) => {
    void answer(monitor, request.method, request.url)
      .catch((error): Reply => ({ code: 500, body: `${messageOf(error)}\n` }))
      .then(({ code, body, type = 'text/plain; charset=utf-8' }) => {
        response.writeHead(code, { 'Content-Type': type, 'X-Content-Type-Options': 'nosniff' }).end(body);
      });
  });
  try {
    await once(server.listen(port, host).unref(), 'listening');
  } catch (cause) {
    throw new RebootqError(`Cannot serve metrics: ${messageOf(cause)}\nChoose another --metrics-address.`, {
      cause,
    });
  }
  return monitor;
}
