import { isReady, ownerKind, type Pod } from '../kube/objects.js';

/** How an app has fared since it first reached its full strength. */
export interface AppRecord {
  /** The most pods that it has had healthy at once. */
  full: number;
  healthy: number;
  minHealthy: number;
  /** How many of its pods were told to go. */
  moves: number;
  /** The sum, and the longest, of the spells in which it was below full strength. */
  belowFullMs: number;
  longestBelowFullMs: number;
}

const isLive = (pod: Pod | undefined): pod is Pod => pod !== undefined && !pod.metadata.deletionTimestamp;
const health = (pod: Pod | undefined): number => Number(isLive(pod) && isReady(pod));

/** Follows apps: the pods, other than DaemonSets', that share a namespace and an `app` label. */
export class Apps {
  readonly #apps = new Map<string, AppRecord & { belowSince?: number }>();

  podChanged(now: Pod | undefined, before: Pod | undefined): void {
    const pod = now ?? before;
    if (!pod?.metadata.labels?.app || ownerKind(pod) === 'DaemonSet') return;
    const key = `${pod.metadata.namespace}/${pod.metadata.labels.app}`;
    const app = this.#apps.get(key) ?? atStrength(0, 0);
    const healthy = app.healthy + health(now) - health(before);
    const moves = app.moves + Number(isLive(before) && !isLive(now));
    if (healthy > app.full) return void this.#apps.set(key, atStrength(healthy, moves));

    const changed = { ...app, healthy, moves, minHealthy: Math.min(app.minHealthy, healthy) };
    const belowSince = app.belowSince ?? Date.now();
    this.#apps.set(key, healthy < app.full ? { ...changed, belowSince } : endSpell(changed));
  }

  /** By `namespace/app`. */
  records(): Map<string, AppRecord> {
    return new Map([...this.#apps].map(([key, app]) => [key, endSpell(app)]));
  }

  /** Pods told to go, for each pod that the apps have at full strength. */
  movesPerPod(): number {
    const sum = (field: 'moves' | 'full'): number =>
      [...this.#apps.values()].reduce((n, a) => n + a[field], 0);
    return sum('moves') / Math.max(1, sum('full'));
  }
}

function atStrength(full: number, moves: number): AppRecord & { belowSince?: number } {
  return { full, healthy: full, minHealthy: full, moves, belowFullMs: 0, longestBelowFullMs: 0 };
}

function endSpell({ belowSince, ...app }: AppRecord & { belowSince?: number }): AppRecord {
  const spell = belowSince === undefined ? 0 : Date.now() - belowSince;
  const longestBelowFullMs = Math.max(app.longestBelowFullMs, spell);
  return { ...app, belowFullMs: app.belowFullMs + spell, longestBelowFullMs };
}
