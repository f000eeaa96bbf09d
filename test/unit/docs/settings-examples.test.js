import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadSettings } from '../../../dist/settings/load.js';
import { fileOf } from '../settings/scratch.js';
import { PAGES, settingsExamples } from './yaml-blocks.js';

const examples = PAGES.flatMap((page) => settingsExamples(page).map((example) => ({ page, ...example })));

test('the docs have settings examples', () => assert.ok(examples.length > 10));

for (const { page, line, text } of examples) {
  test(`the example at ${page}:${line} is valid settings`, () =>
    loadSettings(fileOf(text)).catch(({ message }) =>
      assert.fail(`${message}\nIf the block is not settings, fence it as yml.`),
    ));
}
