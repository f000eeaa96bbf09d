import { once } from 'node:events';
import { type ClientHttp2Session, connect, type IncomingHttpHeaders } from 'node:http2';
import type { Manifest } from '../kube/api.js';
import { collectionPath } from '../kube/objects.js';

/** etcd takes 128 writes and 1.5 MB in one transaction. */
const PER_TRANSACTION = 100;

/** A length-delimited field of a protobuf message. */
function field(number: number, ...parts: Buffer[]): Buffer[] {
  const head = [(number << 3) | 2];
  let length = parts.reduce((sum, part) => sum + part.length, 0);
  for (; length > 127; length >>= 7) head.push((length & 127) | 128);
  return [Buffer.from([...head, length]), ...parts];
}

function keyOf(cluster: string, { apiVersion, kind, metadata: { namespace, name } }: Manifest): string {
  const resource = kind === 'Node' ? 'minions' : collectionPath(apiVersion, kind).split('/').at(-1);
  return ['', cluster, resource, ...(namespace ? [namespace] : []), name].join('/');
}

/** One item of `success` in a `TxnRequest`: a `RequestOp` that holds a `PutRequest`. */
const put = (key: string, value: string): Buffer[] =>
  field(2, ...field(2, ...field(1, Buffer.from(key)), ...field(2, Buffer.from(value))));

async function commit(session: ClientHttp2Session, puts: Buffer[][]): Promise<void> {
  const frame = Buffer.concat([Buffer.alloc(5), ...puts.flat()]);
  frame.writeUInt32BE(frame.length - 5, 1);
  const call = session.request({
    ':method': 'POST',
    ':path': '/etcdserverpb.KV/Txn',
    'content-type': 'application/grpc',
    te: 'trailers',
  });
  const reply: IncomingHttpHeaders = {};
  for (const part of ['response', 'trailers'])
    call.on(part, (headers: IncomingHttpHeaders) => Object.assign(reply, headers));
  await once(call.end(frame).resume(), 'close');
  if (reply['grpc-status'] !== '0') throw new Error(`etcd refused a write: ${String(reply['grpc-message'])}`);
}

/**
 * Writes objects, status and all, into etcd for an API server that has yet to start. Through that server, 150,000 pods
 * would take half an hour. It reads JSON from etcd as well as protobuf, and checks nothing that it reads.
 */
export async function loadEtcd(url: string, cluster: string, objects: Iterable<Manifest>): Promise<void> {
  // A failure of the session also fails the call that is under way.
  const session = connect(url).on('error', () => undefined);
  try {
    const puts: Buffer[][] = [];
    for (const object of objects) {
      puts.push(put(keyOf(cluster, object), JSON.stringify(object)));
      if (puts.length === PER_TRANSACTION) await commit(session, puts.splice(0));
    }
    await commit(session, puts);
  } finally {
    session.destroy();
  }
}
