import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** An HTTP server on loopback that keeps each request as `{ url, headers, body }`, and lets `answer` reply. */
export async function webServer(answer = (response) => response.end('ok')) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { url, headers } = request;
    requests.push({ url, headers, body: await text(request).catch(() => '') });
    answer(response, requests.at(-1));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  const close = () => void server.close().closeAllConnections();
  return { host, url: `http://${host}`, requests, close };
}
