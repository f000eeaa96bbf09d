import { patchedCopy } from '../harness/patched-copy.js';

/** Makes a copy of the built product that never writes the fence, and returns its bin. */
export const buildWithoutFence = (directory) =>
  patchedCopy(directory, 'policy/marks/patches.js', 'fence ? JSON.stringify(fence) : null', 'null');
