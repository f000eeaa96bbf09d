import type { Settings } from '../../settings/schema.js';
import type { Node } from '../cluster/node.js';
import type { Pod } from '../cluster/pod.js';
import { treatmentOf } from './treatment.js';

/** A node's pods, sorted by what a drain does about them. */
export interface Remaining {
  /** They must go before the node is empty. */
  leaving: Pod[];
  staying: Pod[];
  /** When the next terminating pod stops being waited for, on a node that is not Ready. */
  skipAt: number;
}

export function remainingPods(node: Node, pods: readonly Pod[], settings: Settings, now: number): Remaining {
  const remaining: Remaining = { leaving: [], staying: [], skipAt: Infinity };
  for (const pod of pods.toSorted((a, b) => (a.key < b.key ? -1 : 1))) {
    if (treatmentOf(pod, settings) === 'stay') {
      remaining.staying.push(pod);
      continue;
    }
    // A dead kubelet never confirms that a pod has gone, or that its containers have stopped.
    const since = pod.terminatingSince ?? (pod.stopping ? node.readySince : Infinity);
    const skipAt = node.ready ? Infinity : since + settings.drain.skipTerminatingAfter;
    if (skipAt <= now) continue;
    remaining.leaving.push(pod);
    remaining.skipAt = Math.min(remaining.skipAt, skipAt);
  }
  return remaining;
}

/** The names by which a node lists some pods' volumes, and the claims or pods for which that is unknown. */
export interface VolumeNames {
  names: ReadonlySet<string>;
  unmapped: readonly string[];
}

/**
 * The volumes in use that must go. If a staying pod has a volume of unknown name, any name could be it:
 * then only those known to be of pods that left are waited for.
 */
export function awaitedVolumes(inUse: readonly string[], staying: VolumeNames, left: VolumeNames): string[] {
  const others = inUse.filter((name) => !staying.names.has(name));
  return staying.unmapped.length === 0 ? others : others.filter((name) => left.names.has(name));
}
