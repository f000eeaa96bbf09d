// How the product and the sandbox's own code reach the fake API server.
import { EventEmitter } from 'node:events';
import { Readable } from 'node:stream';
import { isWrite } from '../writes.js';
import { never, outside, Process, sleep } from './time.js';

const LATENCY_MS = 2;

/** An answer as a stream. Each line of a watch waits for a timer of `process`, so one that has died hears no more. */
function streamOf({ body, watch }, process = new Process()) {
  const stream = new Readable({ read() {} });
  const send = (line) => process.run(() => setTimeout(() => stream.push(Buffer.from(line)), LATENCY_MS));
  if (watch) return stream.once('close', watch(send));
  stream.push(Buffer.from(body));
  stream.push(null);
  return stream;
}

/** Stands in for `https.request`, which the simulator and the witness use. */
export function requestTo(server, url, { method, headers }, respond) {
  const end = (body) =>
    setTimeout(() => {
      const answer = server.answer({ method, url, type: headers['content-type'], body });
      respond(
        Object.assign(streamOf(answer), {
          statusCode: answer.code,
          headers: { 'content-type': 'application/json' },
        }),
      );
    }, LATENCY_MS);
  return Object.assign(new EventEmitter(), { end });
}

/** Stands in for the product's `Transport`. A request that has left the worker arrives even if the worker then dies. */
export function transportTo({ server, audited, tap }) {
  const process = Process.current;
  const exchange = async (request) => {
    const write = isWrite(request);
    if (write && !(await tap.before(request))) return never();
    await sleep(LATENCY_MS);
    const answer = server.answer(request);
    if (write) audited.push(auditOf(request, answer));
    if (write && answer.code < 300) await tap.after(request);
    return answer;
  };
  return {
    server: 'https://fake',
    cluster: {},
    explain: ({ stack }) => stack,
    async send({ method, path, headers, body = '' }) {
      if (!process.alive) return never();
      const answer = await outside(() =>
        exchange({ method, url: path, type: headers['content-type'], body }),
      );
      await sleep(LATENCY_MS);
      return { statusCode: answer.code, headers: {}, body: streamOf(answer, process) };
    },
  };
}

/** A write as the API server's audit log has it. */
function auditOf({ method, url, body }, { code, about: { resource, subresource, namespace, name } }) {
  return {
    ...{ at: Date.now(), verb: method === 'POST' ? 'create' : method.toLowerCase(), namespace, name },
    resource: [resource, subresource].filter(Boolean).join('/'),
    ...{ uri: url, code, write: true, body: JSON.parse(body || '{}') },
  };
}
