import type { V1Status } from '@kubernetes/client-node';

/** What the API server's refusal of an eviction means. */
export type Refusal =
  | { kind: 'gone' }
  /** The pod changed or was replaced, or its budget was updated meanwhile. */
  | { kind: 'conflict' }
  /** The budget's status is behind its spec. */
  | { kind: 'staleBudget' }
  | { kind: 'budget' }
  | { kind: 'namespaceTerminating' }
  /** Throttling, a webhook, or anything else. */
  | { kind: 'other' };

/** Only `budget` may ever lead to a deletion, so it takes the API server's own cause and nothing less. */
export function readRefusal(code: number, status: V1Status | undefined): Refusal {
  const causes = status?.details?.causes ?? [];
  const caused = (reason: string): boolean => causes.some((cause) => cause.reason === reason);
  if (status?.message?.startsWith('admission webhook')) return { kind: 'other' };
  if (code === 404 && status?.reason === 'NotFound') return { kind: 'gone' };
  if (code === 409) return { kind: 'conflict' };
  if (code === 403 && caused('NamespaceTerminating')) return { kind: 'namespaceTerminating' };
  if (code !== 429 || !caused('DisruptionBudget')) return { kind: 'other' };
  const stale =
    Boolean(status?.details?.retryAfterSeconds) ||
    causes.some(({ message }) => message?.includes('still being processed'));
  return { kind: stale ? 'staleBudget' : 'budget' };
}
