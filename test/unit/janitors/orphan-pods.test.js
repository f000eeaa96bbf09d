import assert from 'node:assert/strict';
import { test } from 'node:test';
import { judgeOrphan } from '../../../dist/policy/janitors/orphan-pods.js';
import { NOW, pod, said } from './objects.js';

for (const [when, options, missing, expected] of [
  ['its second claim is missing', {}, ['b'], /^act: .* claim b does not exist/],
  ['it is just old enough', { age: 30 }, ['a'], /^act/],
  ['it is a second too young', { age: 29 }, ['a'], /^skip: too young/],
  ['it runs', { phase: 'Running' }, ['a'], /^skip: not Pending/],
  ['it is terminating', { terminating: true }, ['a'], /^skip: already terminating/],
  ['it has no owner', { owner: null }, ['a'], /^skip: no controller/],
  ['its owner is no controller', { controller: false }, ['a'], /^skip: no controller/],
  ['it has no claim', { claims: [] }, [], /^skip: no claim$/],
  ['its claims exist', {}, [], /^skip: claims found$/],
]) {
  test(`orphanPods judges a pod when ${when}`, () => {
    const pending = pod({ phase: 'Pending', claims: ['a', 'b'], ...options });
    assert.match(said(judgeOrphan(pending, missing, 30_000, NOW)), expected);
  });
}
