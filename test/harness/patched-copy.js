import assert from 'node:assert/strict';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** Copies the built product into `directory`, replaces some text in one file of `dist`, and returns its bin. */
export function patchedCopy(directory, path, from, to) {
  for (const name of ['dist', 'package.json'])
    cpSync(join(root, name), join(directory, name), { recursive: true });
  symlinkSync(join(root, 'node_modules'), join(directory, 'node_modules'));
  const file = join(directory, 'dist', path);
  const source = readFileSync(file, 'utf8');
  const patched = source.replace(from, to);
  assert.notEqual(patched, source, `${file} no longer has "${from}"`);
  writeFileSync(file, patched);
  return join(directory, 'dist/bin/rebootq.js');
}
