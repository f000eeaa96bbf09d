import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { tool } from './tool.js';

test('the Compose file is valid, publishes on loopback only, and gives all one password', async () => {
  const env = { POSTGRES_PASSWORD: 'a: #b', REBOOTQ_CONFIG_DIR: '/srv/rebootq' };
  const { services } = JSON.parse(await tool('docker-compose', ['config', '--format=json'], { env }));
  const { postgres, schema, temporal, namespace, worker } = services;
  const ports = Object.values(services).flatMap(({ ports = [] }) => ports);
  assert.deepEqual(ports.map((port) => `${port.host_ip}:${port.published}`).sort(), [
    '127.0.0.1:7233',
    '127.0.0.1:8233',
    '127.0.0.1:9464',
  ]);
  assert.deepEqual(
    [
      postgres.environment.POSTGRES_PASSWORD,
      schema.environment.SQL_PASSWORD,
      temporal.environment.POSTGRES_PWD,
    ],
    Array(3).fill(env.POSTGRES_PASSWORD),
  );
  assert.equal(worker.volumes[0].source, '/srv/rebootq');
  for (const { command } of [schema, namespace]) {
    assert.equal(command.length, 1);
    execFileSync('sh', ['-n', '-c', command[0].replaceAll('$$', '$')]);
  }
});
