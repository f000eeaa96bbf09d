import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseListenAddress } from '../../../dist/worker/metrics/address.js';

test('a metrics address is a host and a port, or a port on every interface', () => {
  assert.deepEqual(['localhost:80', '[::1]:9464', ':9464'].map(parseListenAddress), [
    { host: 'localhost', port: 80 },
    { host: '::1', port: 9464 },
    { host: undefined, port: 9464 },
  ]);
  for (const text of ['', '9464', 'localhost', 'http://localhost:80', ':65536', '::1:80'])
    assert.throws(() => parseListenAddress(text), /HOST:PORT/);
});
