import type { GuardFactory } from './guard.js';

/** `add --expect-kernel`. The entry takes this blocker to mean that it is overdue at once. */
export const kernelGuard: GuardFactory = ({ settings }) => ({
  afterBoot:
    ({ attempt: { ticket } }, fence) =>
    ({ name, kernel, bootID }) => {
      const { expectKernel } = ticket;
      if (expectKernel === undefined || kernel === expectKernel) return undefined;
      // Without a new boot ID, this may still be the old boot: only the timeout can tell.
      const certain =
        settings.boot.newBootID && fence.bootID !== '' && bootID !== '' && bootID !== fence.bootID;
      const message = certain
        ? `it came back with kernel ${kernel || 'unknown'}, not ${expectKernel}`
        : `it runs kernel ${kernel || 'unknown'}, not yet ${expectKernel}`;
      return { blockers: [{ kind: certain ? 'Kernel' : 'Boot', object: name, message }] };
    },
});
