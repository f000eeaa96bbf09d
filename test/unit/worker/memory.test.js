import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { warnNearMemoryLimit } from '../../../dist/worker/memory.js';

for (const [title, limit, warnings] of [
  ['warns once when it has used nearly all of its memory limit', 2 ** 30, 1],
  ['says nothing while it is well within its memory limit', 2 ** 31, 0],
  ['says nothing of memory if it has no limit', 0, 0],
]) {
  test(`a worker ${title}`, (t) => {
    t.mock.timers.enable({ apis: ['setTimeout'] });
    const said = [];
    const rss = t.mock.method(process.memoryUsage, 'rss', () => 0);
    warnNearMemoryLimit({ warn: (message) => said.push(message) }, limit);
    rss.mock.mockImplementation(() => 950 * 2 ** 20);
    for (let round = 0; round < 3; round++) t.mock.timers.tick(2000);
    assert.equal(said.length, warnings);
    for (const message of said)
      assert.match(message, /uses \d+ MiB of .* \d+ MiB.*resources\.limits\.memory/);
  });
}

test('this version of Node knows the flags that keep the heaps small', () => {
  const module = new URL('../../../dist/worker/memory.js', import.meta.url);
  const script = `(await import(${JSON.stringify(module)})).keepHeapsSmall()`;
  const { stdout, stderr, status } = spawnSync(process.execPath, ['--input-type=module', '-e', script], {
    encoding: 'utf8',
  });
  assert.deepEqual([status, stdout + stderr], [0, '']);
});
