import assert from 'node:assert/strict';
import { test } from 'node:test';
import { notUp } from '../../../dist/policy/boot/is-up.js';
import { node, settingsOf } from '../drain/objects.js';

const command = ['check'];

for (const [what, before, found, boot, expected] of [
  ['Ready with a new boot ID', 'first', node({ bootID: 'second' }), {}, /^up$/],
  ['Ready with the old one', 'first', node(), {}, /unchanged/],
  ['Ready with an empty one', 'first', node({ bootID: '' }), {}, /reports no boot ID/],
  ['Ready with an empty one, with a boot check', 'first', node({ bootID: '' }), { command }, /^up$/],
  ['not Ready', 'first', node({ ready: false }), {}, /down/],
  ['not Ready with a new boot ID', 'first', node({ ready: false, bootID: 'second' }), {}, /has booted/],
  ['absent', 'first', undefined, {}, /register again/],
  ['Ready with the old boot ID, though there is a boot check', 'first', node(), { command }, /unchanged/],
  [
    'Ready with the old boot ID, which is not to change',
    'first',
    node(),
    { command, newBootID: false },
    /^up$/,
  ],
  [
    'not Ready, whatever the boot check says',
    'first',
    node({ ready: false }),
    { command, newBootID: false },
    /down/,
  ],
  ['Ready and never had a boot ID, with a boot check', '', node({ bootID: '' }), { command }, /^up$/],
]) {
  test(`after the command, a node that is ${what}`, () => {
    assert.match(notUp('w1', found, { bootID: before }, settingsOf({ boot }))?.message ?? 'up', expected);
  });
}
