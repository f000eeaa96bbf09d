import { setHandler, workflowInfo } from '@temporalio/workflow';
import type { z } from 'zod';
import * as messages from '../../contract/messages.js';
import * as schemas from '../../contract/schemas.js';
import { REPLACED } from '../../contract/failures.js';
import { FAILURES } from '../../contract/names.js';
import { publicEntry, publicQueue } from '../../contract/public-state.js';
import type { QueueInput } from '../../contract/stored-state.js';
import { takeClaims } from '../../policy/queue/claims.js';
import { entryStatusSchema } from '../../policy/queue/entry-protocol.js';
import { findingSchema, takeEntryStatus, takeFinding } from '../../policy/queue/entry-status.js';
import {
  holdsSlot,
  isOverdue,
  isReboot,
  isUpdateFailed,
  statusOf,
  type Entry,
} from '../../policy/queue/entry.js';
import type { Changes } from '../../policy/queue/queue-cache.js';
import type { QueueMeta } from '../../policy/queue/queue-meta.js';
import type { QueueState } from '../../policy/queue/queue-state.js';
import {
  cancelAsked,
  entriesOf,
  pause,
  recover,
  resume,
  resumeRepairs,
  resumeScope,
  retry,
} from '../../policy/queue/requests.js';
import { claimsSchema } from '../../policy/queue/shortfalls.js';
import { stopsOf } from '../../policy/queue/stops.js';
import { messageOf } from '../../values/errors.js';
import { accept, signalReceiver } from '../signals.js';
import { addEntries } from './add-entries.js';
import { refuse, TOO_LATE } from './refuse.js';

/** Only for queries and validators, which are not replayed. */
const wallClock = (): number => workflowInfo().unsafe.now();

/** Wires the queue's signals, updates and queries to its state. */
export function setHandlers(
  queue: QueueState,
  wasReset: boolean,
  unhandled: QueueInput['unhandled'] = [],
): void {
  const requireCurrent = (): void => {
    if (wasReset) throw refuse(FAILURES.replaced, REPLACED);
  };
  const validator = (schema: z.ZodType<{ deadline?: number }>) => (request: unknown) => {
    requireCurrent();
    const parsed = schema.safeParse(request);
    if (!parsed.success) throw refuse(FAILURES.input, schemas.describeIssues(parsed.error));
    if (wallClock() > (parsed.data.deadline ?? Infinity)) throw refuse(FAILURES.refused, TOO_LATE);
  };

  for (const [action, update, schema] of [
    ['reboot', messages.addUpdate, schemas.addSchema],
    ['park', messages.parkUpdate, schemas.parkSchema],
    ['repair', messages.repairUpdate, schemas.repairSchema],
  ] as const) {
    setHandler(update, (request: unknown) => addEntries(queue, action, schema.parse(request)), {
      validator: validator(schema),
    });
  }
  setHandler(messages.retryUpdate, (request) => handleRetry(queue, request), {
    validator: validator(schemas.retrySchema),
  });

  const changes = (cursor: unknown): Changes<QueueMeta, Entry> => {
    requireCurrent();
    return queue.changes(schemas.cursorSchema.safeParse(cursor).data);
  };
  setHandler(messages.stateChangesQuery, changes);
  setHandler(messages.changesQuery, (cursor, options) => {
    const { head: meta, entries, ...rest } = changes(cursor);
    const known = options?.withoutEntries ? [] : options?.allActions ? entries : entries.filter(isReboot);
    return { ...rest, head: publicQueue(meta), entries: known.map(publicEntry), now: wallClock() };
  });
  setHandler(messages.recentHistoryQuery, () => queue.history);
  setHandler(messages.lookUpQuery, (name) => {
    requireCurrent();
    return { entry: queue.open.get(name), ...stopsOf(queue.meta) };
  });
  setHandler(messages.coolingQuery, () =>
    [...queue.cooling].filter(([, until]) => until > wallClock()).map(([node]) => node),
  );
  setHandler(messages.savedStateQuery, () => queue.save());

  const receive = signalReceiver([
    accept(messages.entryStatusSignal, entryStatusSchema, (status) => takeEntryStatus(queue, status)),
    accept(messages.auditFindingsSignal, findingSchema.array(), (findings) => {
      for (const finding of findings) takeFinding(queue, finding);
    }),
    accept(messages.claimEvictionsSignal, claimsSchema, (claims) => takeClaims(queue, claims)),
    accept(messages.cancelEntriesSignal, schemas.cancelEntriesSchema, (request) =>
      handleCancel(queue, request),
    ),
    accept(messages.pauseSignal, schemas.askerSchema, (asker) => pause(queue, asker)),
    accept(messages.resumeSignal, schemas.askerSchema, (asker) => resume(queue, asker)),
    accept(messages.pauseRepairsSignal, schemas.askerSchema, (asker) => pause(queue, asker, 'repairsPaused')),
    accept(messages.resumeRepairsSignal, schemas.askerSchema, (asker) => resumeRepairs(queue, asker)),
    accept(messages.resumeScopeSignal, schemas.resumeScopeSchema, ({ scope, ...asker }) =>
      resumeScope(queue, asker, scope),
    ),
    accept(messages.recoverSignal, schemas.askerSchema, (asker) => recover(queue, asker)),
    accept(messages.autoAddRoundSignal, schemas.autoAddRoundSchema, ({ failure }) => {
      queue.meta.autoAddFailure = failure;
    }),
  ]);
  for (const { name, argument } of unhandled) receive.now(name, argument);
  receive.listen();
}

function handleCancel(
  queue: QueueState,
  { target, actions, ...how }: z.infer<typeof schemas.cancelEntriesSchema>,
): void {
  const named = new Set('nodes' in target ? target.nodes : []);
  const chosen = ({ node, index, action }: Entry): boolean =>
    'index' in target
      ? target.index === index
      : actions.includes(action) && ('all' in target || named.has(node));
  cancelAsked(queue, [...queue.open.values()].filter(chosen), how);
}

function handleRetry(queue: QueueState, request: schemas.RetryRequest): messages.RetryResult[] {
  const { target, by, reason } = schemas.retrySchema.parse(request);
  const named = 'nodes' in target;
  let entries: Entry[];
  try {
    entries = named
      ? entriesOf(queue, target.nodes)
      : [...queue.open.values()].filter(({ backOff }) => backOff);
  } catch (error) {
    throw refuse(FAILURES.input, messageOf(error));
  }
  if (queue.meta.paused && entries.some(isOverdue)) {
    throw refuse(FAILURES.refused, 'A paused queue runs no reboot command. Run `rebootq resume` first.');
  }
  if (queue.meta.paused && entries.some(isUpdateFailed))
    throw refuse(FAILURES.refused, 'A paused queue runs no update. Run `rebootq resume` first.');
  const repair = entries.find((entry) => holdsSlot(entry) && entry.slot?.down === 'overdue');
  if (repair) {
    const why = `A repair is at work on ${repair.node}. Let it end, or run \`rebootq cancel ${repair.node} --action repair\`.`;
    throw refuse(FAILURES.refused, why);
  }
  const results = entries.map((entry) => ({
    node: entry.node,
    action: retry(queue, entry, { named }),
    status: statusOf(entry),
  }));
  const nodes = [...new Set(results.flatMap(({ node, action }) => (action === 'none' ? [] : node)))];
  if (nodes.length > 0) queue.record({ action: 'retry', by, reason, nodes });
  return results;
}
