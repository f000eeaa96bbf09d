import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, constants, createSecureServer } from 'node:http2';
import { join } from 'node:path';

const UNAUTHENTICATED = 16;

/** Makes an authority, and signs a server's certificate for `serverName` and a client's. Gives their paths. */
export function makeCertificates(directory, serverName) {
  const make = (name, ...more) => {
    const [cert, key] = ['crt', 'key'].map((ending) => join(directory, `${name}.${ending}`));
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name}`;
    execFileSync('openssl', [...request.split(' '), '-out', cert, '-keyout', key, ...more], {
      stdio: 'pipe',
    });
    return { cert, key };
  };
  const ca = make('ca');
  const signed = ['-CA', ca.cert, '-CAkey', ca.key, '-addext', 'basicConstraints=critical,CA:FALSE'];
  const server = make('server', ...signed, '-addext', `subjectAltName=DNS:${serverName}`);
  return { ca, server, client: make('client', ...signed) };
}

/** Ends TLS in front of a gRPC server. It demands a client certificate if `mutual`, and `apiKey` if given. */
export async function startTlsProxy(target, { ca, server: own }, { mutual = false, apiKey } = {}) {
  const server = createSecureServer({
    cert: readFileSync(own.cert),
    key: readFileSync(own.key),
    ca: readFileSync(ca.cert),
    requestCert: mutual,
    rejectUnauthorized: mutual,
  });
  const sessions = new Set();
  server.on('session', (session) => {
    const upstream = connect(`http://${target}`).on('error', () => session.destroy());
    sessions.add(session.on('error', () => {}).on('close', () => upstream.destroy()));
    session.on('stream', (stream, headers) => {
      stream.on('error', () => {});
      if (!apiKey || headers.authorization === `Bearer ${apiKey}`) return relay(stream, headers, upstream);
      const refusal = { 'grpc-status': UNAUTHENTICATED, 'grpc-message': 'unknown key' };
      stream.resume().respond({ 'content-type': 'application/grpc', ...refusal }, { endStream: true });
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => [server.close(), ...[...sessions].map((session) => session.destroy())];
  return { address: `127.0.0.1:${server.address().port}`, close };
}

function relay(stream, headers, upstream) {
  const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
  let trailers = {};
  call.on('trailers', (given) => (trailers = given));
  call.on('response', (reply) => {
    if (stream.closed || stream.destroyed) return;
    // gRPC sends an early failure as headers alone.
    if ('grpc-status' in reply) return (call.resume(), stream.respond(reply, { endStream: true }));
    stream.respond(reply, { waitForTrailers: true });
    call.pipe(stream.once('wantTrailers', () => stream.sendTrailers(trailers)));
  });
  stream.on('close', () => call.close(constants.NGHTTP2_CANCEL)).pipe(call);
}
