import { timestamp } from '../../policy/blocker.js';
import type { GuardFactory } from './guard.js';

/** `boot.soak`: the node stays Ready for a while before it gets pods. Any lapse starts the clock again. */
export const soakGuard: GuardFactory = ({ settings: { boot } }) => {
  if (boot.soak === 0) return undefined;
  return {
    afterBoot: () => {
      let firstSeen: number | undefined;
      return ({ name, readySince }) => {
        firstSeen ??= Date.now();
        const again = Math.max(firstSeen, Math.min(readySince, Date.now())) + boot.soak;
        if (again <= Date.now()) return undefined;
        const message = `it is back, and must stay Ready until ${timestamp(again)} (boot.soak)`;
        return { blockers: [{ kind: 'Soak', object: name, message }], again };
      };
    },
  };
};
