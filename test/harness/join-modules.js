// Scenarios start about 200 workers, and most of a start goes on finding and compiling some 2,000 modules.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('../..', import.meta.url));
const WORKFLOWS = 'dist/workflow-bundle.js';

/** Temporal requires a map, and looks up the stack of every promise in it. */
function withEmptySourceMap(code) {
  const map = { version: 3, file: WORKFLOWS, sources: [], names: [], mappings: '' };
  return code.slice(0, code.lastIndexOf('base64,')) + `base64,${btoa(JSON.stringify(map))}`;
}

/** Joins the built product and its packages into one file under `directory`, and returns that file. */
export async function joinModules(directory) {
  mkdirSync(join(directory, 'dist'), { recursive: true });
  for (const path of ['node_modules', 'package.json']) symlinkSync(join(root, path), join(directory, path));
  const workflows = readFileSync(join(root, WORKFLOWS), 'utf8');
  writeFileSync(join(directory, WORKFLOWS), withEmptySourceMap(workflows));
  const outfile = join(directory, 'dist/bin/rebootq.js');
  await build({
    absWorkingDir: root,
    entryPoints: ['dist/bin/rebootq.js'],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    // These find parts of themselves by path.
    external: ['@temporalio/*', 'pino'],
    banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
  });
  return outfile;
}
