import assert from 'node:assert/strict';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** Makes a copy of the built product that never writes the fence, and returns its bin. */
export function buildWithoutFence(directory) {
  for (const name of ['dist', 'package.json'])
    cpSync(join(root, name), join(directory, name), { recursive: true });
  symlinkSync(join(root, 'node_modules'), join(directory, 'node_modules'));
  const file = join(directory, 'dist/policy/marks/patches.js');
  const source = readFileSync(file, 'utf8');
  const fenceless = source.replace('fence ? JSON.stringify(fence) : null', 'null');
  assert.notEqual(fenceless, source, `${file} no longer writes the fence in the way that this removes`);
  writeFileSync(file, fenceless);
  return join(directory, 'dist/bin/rebootq.js');
}
