import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { loadSettings, parseSettings } from '../../../dist/settings/load.js';
import { directory, fileOf, SAVED_AS } from './scratch.js';

const load = (content) => loadSettings(fileOf(content));
const REBOOT = 'reboot: { command: [r] }\n';

const VALUE = {
  reboot: { command: ['ssh', '{node}', 'http://a/*b*/'] },
  drain: { partial: true },
  windows: [{ start: '21:00', end: '05:00' }],
  freezes: [{ from: '2026-12-24', until: '2027-01-02', reason: 'på fjellet' }],
};
const YAML = `reboot:
  command: [ssh, {node}, http://a/*b*/]
drain:
  partial: yes # as in YAML 1.1
windows:
  - start: 21:00
    end: 05:00
freezes:
  - { from: 2026-12-24, until: 2027-01-02, reason: på fjellet }
`;
const FORMS = {
  YAML,
  'YAML between document marks': `%YAML 1.1\n---\n${YAML}...\n---\n`,
  'YAML copied from a web page': YAML.replace(/(?<=^|:) +/gm, (gap) => '\u00a0'.repeat(gap.length)),
  'JSON on one line': JSON.stringify({ $schema: './settings.schema.json', ...VALUE }),
  'JSON with tabs, comments and a last comma': `// ours\n${JSON.stringify(VALUE, null, '\t').replace(/\n}$/, ', /* the\nend */ // really\n}')}`,
};

for (const [form, text] of Object.entries(FORMS)) {
  test(`settings may be ${form}, however it is saved`, async () => {
    for (const [way, save] of Object.entries(SAVED_AS)) {
      assert.deepEqual(await load(save(text)), parseSettings(VALUE), way);
    }
  });
}

test('arguments and label values stay as they are written', async () => {
  const settings = await load(
    'reboot: { command: [true, 1.10, 007, 0x1F, 1e3, ""] }\nnodeSelector: { matchLabels: { v: 1.20 } }',
  );
  assert.deepEqual(settings.reboot.command, ['true', '1.10', '007', '0x1F', '1e3', '']);
  assert.deepEqual(settings.nodeSelector[0].values, ['1.20']);
});

test('anchors and merges work, and a key of its own wins', async () => {
  const { windows } = await load(
    `${REBOOT}windows:\n- &night { start: "21:00", end: "05:00" }\n- { end: "06:00", <<: *night }`,
  );
  assert.deepEqual(
    windows.map(({ start, end }) => `${start}-${end}`),
    ['21:00-05:00', '21:00-06:00'],
  );
});

test('every problem is listed at once, with its file, line and key', async () => {
  const path = fileOf(
    `${REBOOT}limits:\n  groups:\n    - label: rack\n      maxGroup: 1\n      maxConcurrent: 1\ndrain:\n  timout: 5m\n  partial: 3\n`,
  );
  await assert.rejects(loadSettings(path), {
    name: 'InputError',
    message: [
      `${path}, line 5: limits.groups[0].maxGroup: unknown key; did you mean "maxGroups"?`,
      `${path}, line 8: drain.timout: unknown key; did you mean "timeout"?`,
      `${path}, line 9: drain.partial: must be true or false`,
    ].join('\n'),
  });
});

test('slips in the syntax are explained', async () => {
  for (const [text, message] of [
    ['', /line 1: reboot: needs a command/],
    ['- a\n', /must be a section/],
    ['reboot:\n\tcommand: [r]\n', /line 2: .*spaces, not tabs/],
    ['reboot:\n  command: [ssh, root@{node}]\n', /line 2: .*put quotes around/],
    ['reboot:\n  command: [ssh, “a b”]\n', /line 2: retype the curly quotes/],
    ['{“reboot”: {}}', /line 1: retype the curly quotes/],
    [`${REBOOT}nodeSelector: !spot\n`, /line 2: a value that starts with ! needs quotes/],
    [`${REBOOT}drain: { timeout:5m }\n`, /line 2: .*a colon needs a space/],
    [`${REBOOT}drain: {}\ndrain: {}\n`, /line 3: the key "drain" is there twice/],
    [`${REBOOT}---\ndrain: {}\n`, /line 3: a second document/],
    [`${REBOOT}__proto__: { a: 1 }\n`, /line 2: __proto__: unknown key/],
  ]) {
    await assert.rejects(load(text), { name: 'InputError', message }, text);
  }
});

test('no error repeats a URL or an argument', async () => {
  for (const text of [
    'reboot: { command: ipmitool -P s3cret }',
    'reboot: { command: [ipmitool, { s3cret: 1 }] }',
    'reboot: { command: [ipmitool, { s3cret: 1, s3cret: 2 }] }',
    'reboot: { command: [ipmitool, *s3cret] }',
    'reboot: { command: [ipmitool, !s3cret] }',
    'reboot: { command: [ipmitool, "\\s3cret"] }',
    `${REBOOT}notify: [{ url: chat.example/s3cret }]`,
    `${REBOOT}notify: [{ urlEnv: "https://chat.example/s3cret" }]`,
    `${REBOOT}notify: [{ https://chat.example/s3cret }]`,
    `${REBOOT}notify: https://chat.example/s3cret`,
  ]) {
    await assert.rejects(
      load(text),
      (error) => error.name === 'InputError' && !error.message.includes('s3cret'),
      text,
    );
  }
});

test('input past a limit, and what is not a text file, is refused', async () => {
  const doubling = Array.from({ length: 25 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]\n`).join('');
  for (const [path, message] of [
    ['/dev/zero', /limit of 1 MiB/],
    [directory, /is a directory/],
    [join(directory, 'absent'), /no such file/],
    [fileOf(Buffer.from('PK\x03\x04\0\0')), /not plain text/],
    [fileOf('['.repeat(500_000)), /limit of 32 levels/],
    [fileOf('- '.repeat(100_000)), /limit of 32 levels/],
    [fileOf('a: &a [*a]'), /limit of 32 levels/],
    [fileOf(`a0: &a0 [x]\n${doubling}`), /limit of 100 aliases/],
    [fileOf(`a: &a [${'x,'.repeat(3000)}]\nb: [${'*a,'.repeat(90)}]`), /limit of 200000 values/],
  ]) {
    await assert.rejects(loadSettings(path), { name: 'InputError', message });
  }
});

test('a damaged file loads or is refused, and never crashes', async () => {
  const scrap = fc.constantFrom(
    ...'{}[]:,-?&*!|>#"\'\n\t ',
    '<<: ',
    '!!set ',
    '!!omap ',
    '&a ',
    '*a',
    '~',
    '---\n',
  );
  const edits = fc.array(fc.tuple(fc.nat(YAML.length), fc.nat(6), scrap), { minLength: 1, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(edits, async (edits) => {
      const text = edits.reduce(
        (text, [at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut),
        YAML,
      );
      await load(text).catch((error) => assert.equal(error.name, 'InputError', error.stack));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("the settings page's examples load", async () => {
  const page = readFileSync(new URL('../../../docs/settings.md', import.meta.url), 'utf8');
  const examples = [...page.matchAll(/```yaml\n([^]*?)```/g)];
  assert.ok(examples.length > 0);
  for (const [, example] of examples) assert.ok((await load(example)).reboot.command);
});
