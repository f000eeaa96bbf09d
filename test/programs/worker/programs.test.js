import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { debianMirror } from '../../../dist/sandbox/debian.js';
import { findEtcd } from '../../../dist/sandbox/programs.js';
import { until } from '../../../dist/sandbox/until.js';
import { findProgram } from '../../../dist/worker/programs/find.js';
import { freePort, isFree } from '../../../dist/worker/programs/free-port.js';
import { startServer } from '../../../dist/worker/programs/server-process.js';

const sha256 = (data) => createHash('sha256').update(data).digest('hex');
const toolOf = (version) => `#!/bin/sh\necho tool ${version}\n`;
const versionAt = (path) => execFileSync(path, { encoding: 'utf8' }).trim();

function scratch(t) {
  const directory = mkdtempSync(join(tmpdir(), 'rebootq-programs-'));
  t.after(() => rmSync(directory, { recursive: true }));
  return directory;
}

/** A machine with an empty cache and an empty PATH, and a maker who serves `files`. */
async function machine(t, files = {}, release = {}) {
  const home = scratch(t);
  const server = createServer(({ url }, response) =>
    response.writeHead(url in files ? 200 : 404).end(files[url]),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const base = `http://127.0.0.1:${server.address().port}`;
  const program = {
    name: 'tool',
    version: '2.5.0',
    condaPackage: 'tool-kit',
    probe: { args: [], pattern: /^tool (\d+)\.(\d+)/, atLeast: [2, 3] },
    release: ({ os }) =>
      os === 'linux' ? { url: `${base}/tool`, checksumsUrl: `${base}/sums`, ...release } : undefined,
  };
  const lines = [];
  const env = { PATH: `${home}/first:${home}/second`, XDG_CACHE_HOME: home };
  return {
    lines,
    // No maker publishes for this system, so nothing is downloaded.
    findEtcd: () =>
      findEtcd({ env, platform: { os: 'plan9', arch: 'amd64' }, progress: (line) => lines.push(line) }),
    kept: () => readdirSync(join(home, 'rebootq/programs')),
    find: (os = 'linux') =>
      findProgram(program, { env, platform: { os, arch: 'amd64' }, progress: (line) => lines.push(line) }),
    install(name, content) {
      const path = join(home, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content, { mode: 0o755 });
      return path;
    },
  };
}

const published = { '/tool': toolOf('2.5.0'), '/sums': sha256(toolOf('2.5.0')) };

describe('finding a program', () => {
  test('takes the first usable copy on PATH, and fetches nothing', async (t) => {
    for (const unusable of [
      toolOf('2.2.9'),
      toolOf('1.9.0'),
      '#!/bin/sh\necho namesake 9.9\n',
      '#!/bin/sh\nexit 1\n',
    ]) {
      const { install, find, lines } = await machine(t, published);
      install('first/tool', unusable);
      const usable = install('second/tool', toolOf('3.0.0'));
      assert.equal(await find(), usable);
      assert.deepEqual(lines, []);
    }
  });

  test('asks conda for the pinned version before the makers, and then uses the cache', async (t) => {
    const { install, find, lines } = await machine(t, published);
    const script = `PATH=/usr/bin:/bin; mkdir -p "$5/bin"; printf '#!/bin/sh\\necho %s' "$*" >"$5/bin/tool"; chmod +x "$5/bin/tool"`;
    install('first/micromamba', `#!/bin/sh\n${script}\n`);
    const path = await find();
    assert.match(versionAt(path), /--override-channels -c conda-forge tool-kit=2\.5\.0$/);
    install('first/tool', toolOf('3.0.0'));
    assert.equal(await find(), path);
    assert.deepEqual(lines, ['Fetching tool from conda-forge, with micromamba…']);
  });

  test('falls back on the makers when conda fails', async (t) => {
    const { install, find } = await machine(t, published);
    install('first/conda', '#!/bin/sh\nexit 1\n');
    assert.equal(versionAt(await find()), 'tool 2.5.0');
  });

  test('unpacks an archive whose sum is one of many', async (t) => {
    const source = scratch(t);
    mkdirSync(join(source, 'build'));
    writeFileSync(join(source, 'build/tool'), toolOf('2.5.1'));
    const archive = execFileSync('tar', ['-czf', '-', '-C', source, 'build']);
    const sums = `${sha256('other')}  other-tool\r\n${sha256(archive)} *tool\r\n`;
    const { find } = await machine(t, { '/tool': archive, '/sums': sums }, { member: 'build/tool' });
    assert.equal(versionAt(await find()), 'tool 2.5.1');
  });

  test('keeps nothing of a download that it cannot verify', async (t) => {
    for (const [files, message] of [
      [{ ...published, '/tool': toolOf('6.6.6') }, /but its makers publish/],
      [{ ...published, '/sums': `${published['/sums']}  other` }, /has no checksum for tool/],
      [{ '/tool': published['/tool'] }, /sums: HTTP 404/],
    ]) {
      const { find, kept } = await machine(t, files);
      await assert.rejects(find(), { name: 'MissingProgramError', message });
      assert.deepEqual(kept(), []);
    }
  });

  test('leaves one copy when several fetch at once', async (t) => {
    const { find, kept, lines } = await machine(t, published);
    const paths = await Promise.all([find(), find(), find()]);
    assert.equal(lines.length, 3);
    assert.deepEqual([...new Set(paths)].map(versionAt), ['tool 2.5.0']);
    assert.equal(kept().filter((name) => name.startsWith('.')).length, 1);
  });

  test('fetches again when the cached copy has been removed', async (t) => {
    const { find } = await machine(t, published);
    rmSync(await find());
    assert.equal(versionAt(await find()), 'tool 2.5.0');
  });

  test('says what it tried, and which command to run, when there is no build', async (t) => {
    const { install, find } = await machine(t);
    install('first/tool', toolOf('1.0.0'));
    await assert.rejects(find('plan9'), {
      message:
        /first\/tool does not report version 2\.3.*no build for plan9\/amd64.*micromamba create .* tool-kit=2\.5\.0$/s,
    });
  });
});

describe('a server process', () => {
  test('that ends as it starts is reported with its log', async (t) => {
    const args = ['-c', 'echo no such database >&2; exit 3'];
    const logFile = join(scratch(t), 'log');
    await assert.rejects(
      startServer({ path: '/bin/sh', args, env: {}, logFile, isReady: async () => false }),
      {
        message: /sh ended as it started \(exit code 3\).*no such database/s,
      },
    );
    assert.match(readFileSync(logFile, 'utf8'), /no such database/);
  });

  test('ends when its owner is killed', async (t) => {
    const port = await freePort();
    const options = {
      path: process.execPath,
      args: [
        '-e',
        `net.createServer().listen(${port}, '127.0.0.1', () => console.log('up')); setTimeout(process.exit, 60_000)`,
      ],
      logFile: join(scratch(t), 'log'),
    };
    const module = new URL('../../../dist/worker/programs/server-process.js', import.meta.url);
    const owner = spawn(process.execPath, [
      '-e',
      `import('${module}').then((m) => m.startServer(${JSON.stringify(options)}))`,
    ]);
    t.after(() => owner.kill('SIGKILL'));
    await until('the server listens', () => readFileSync(options.logFile, 'utf8').includes('up'));
    assert.equal(await isFree(port), false);
    owner.kill('SIGKILL');
    await until('its port is free', () => isFree(port), { timeoutMs: 30_000 });
  });
});

describe("the sandbox's etcd", () => {
  const etcdOf = (version) => `#!/bin/sh\necho etcd Version: ${version}\n`;

  test('is the first on PATH that lets the API server answer lists from its cache', async (t) => {
    const { install, findEtcd, lines } = await machine(t);
    install('first/etcd', etcdOf('3.5.12'));
    const current = install('second/etcd', etcdOf('3.5.13'));
    assert.equal(await findEtcd(), current);
    assert.deepEqual(lines, []);
  });

  test('is an older one, with a message, where no current one can be had', async (t) => {
    const { install, findEtcd, lines } = await machine(t);
    const old = install('first/etcd', etcdOf('3.4.16'));
    const { PATH } = process.env;
    t.after(() => Object.assign(process.env, { PATH }));
    // This hides apt.
    process.env.PATH = dirname(old);
    assert.equal(await findEtcd(), old);
    assert.match(lines.at(-1), /Debian 13: .*An older etcd will do.*reads every pod/s);
  });

  test("comes from the machine's own mirror of Debian", () => {
    const addresses = ['http://mirror.example/debian-security/', 'http://mirror.example/debian/'];
    assert.equal(debianMirror(addresses.join('\n')), addresses[1]);
    assert.throws(() => debianMirror('http://mirror.example/ubuntu/\n'), /no mirror of Debian/);
  });
});
