import { setImmediate as nextTurn } from 'node:timers/promises';
import { ApplicationFailure } from '@temporalio/common';
import { FAILURES } from '../contract/names.js';
import { pack, type PackedPlan, type PlanRequest } from '../contract/plan.js';
import { describeIssues, planSchema, type Target } from '../contract/schemas.js';
import type { Node } from '../policy/cluster/node.js';
import { awaitsOperator } from '../policy/drain/budgets.js';
import type { ClusterView } from '../policy/drain/cluster-view.js';
import { forecast } from '../policy/forecast/forecast.js';
import { isDown } from '../policy/membership.js';
import { inOrder, isQueued, isReboot, newEntry } from '../policy/queue/entry.js';
import { amendmentsFor, given, type Resolved } from '../policy/queue/adding.js';
import { checkRequest, resolvedFor, type Asked } from '../policy/request.js';
import { resolveNaming } from '../policy/resolve.js';
import { podsWithClaims } from '../policy/room/displaced.js';
import { gravestFirst, warner, type Warning } from '../policy/warnings.js';
import { InputError } from '../values/errors.js';
import { viewWithRefusals } from './apps/surge-refusals.js';
import { monotonic } from './clock.js';
import { clusterViewOf, type WorkerContext } from './context.js';
import { ClaimReader } from './kube/claim-reader.js';
import { KubeError } from './kube/kube-error.js';
import { readSnapshot } from './queue/decide.js';

const MAX_WARNINGS = 40;
/** Someone is waiting, so pods whose volumes take longer than this to read are reported as having unknown room. */
const PATIENCE = 3000;

/** A turn of a busy worker's event loop takes milliseconds, so thousands of short steps must not each wait for one. */
const SLICE = 50;

/** Makes the function by which long work lets other work run now and then. */
function breather(signal: AbortSignal): () => Promise<void> {
  let until = monotonic() + SLICE;
  return async () => {
    if (monotonic() < until) return;
    await nextTurn(undefined, { signal });
    until = monotonic() + SLICE;
  };
}

export interface Resolution {
  nodes: Resolved[];
  warnings: Warning[];
  moreWarnings: number;
}

/** Reads the cluster for someone who is waiting: neither wrong input nor an outage is worth a retry. */
async function lookUp(
  context: WorkerContext,
  { target, ignoreUnknown, ...asked }: Asked & { target: Target | undefined; ignoreUnknown?: boolean },
  signal: AbortSignal,
): Promise<Node[]> {
  try {
    checkRequest(asked, context.settings);
    // The watches may have been heard from just before the server hung, so it is also asked directly.
    const ping = context.api.ping({ signal, timeout: 5000 });
    await Promise.all([context.cache.confirm(signal, 5000), ping]);
    return target ? resolveNaming(target, clusterViewOf(context), { ignoreUnknown }) : [];
  } catch (error) {
    if (error instanceof InputError) throw ApplicationFailure.nonRetryable(error.message, FAILURES.input);
    throw error instanceof KubeError
      ? ApplicationFailure.nonRetryable(error.message, FAILURES.refused)
      : error;
  }
}

/** The cluster, with the claims and Deployments of these entries' pods, which the worker does not watch. */
async function viewFor(
  context: WorkerContext,
  entries: Parameters<typeof podsWithClaims>[0],
  signal: AbortSignal,
): Promise<ClusterView> {
  const [view] = await Promise.all([
    viewWithRefusals(
      context,
      entries.map(({ node }) => node),
      PATIENCE,
      signal,
    ),
    ClaimReader.of(context).read(podsWithClaims(entries, clusterViewOf(context)), PATIENCE),
  ]);
  return view;
}

/** Finds the nodes of a request, with the UID and boot ID that each has now. */
export async function resolveNodes(
  context: WorkerContext,
  request: Asked & { target: Target; ignoreUnknown: boolean },
  signal: AbortSignal,
): Promise<Resolution> {
  const nodes = await lookUp(context, request, signal);
  const view = await viewFor(
    context,
    nodes.map(({ name }) => ({ node: name, since: 0 })),
    signal,
  );
  // What the queue has learned of operators' budgets is worth a query only where there are some.
  const operated = [...context.cache.cluster.budgets.values()].some(awaitsOperator);
  const meta = operated ? (await context.reader.read()).meta : undefined;
  const warningsOf = warner(view, meta);
  const warnings: Warning[] = [];
  const breathe = breather(signal);
  // Room is costly in a large cluster, and an `add` must not fail for the sake of a warning that `plan` also gives.
  const deadline = monotonic() + PATIENCE;
  // A park or a repair of a node that is down waits for none of what the warnings speak of.
  for (const node of nodes.filter((each) => request.action === 'reboot' || !isDown(each))) {
    warnings.push(...warningsOf(node, { withRoom: monotonic() < deadline, asked: request }));
    await breathe();
  }
  warnings.sort(gravestFirst);
  return {
    nodes: nodes.map((node) => resolvedFor(request, node, context.settings, context.clock.now())),
    warnings: warnings.slice(0, MAX_WARNINGS),
    moreWarnings: Math.max(0, warnings.length - MAX_WARNINGS),
  };
}

/** Forecasts the present queue, with the request's nodes added to it. */
export async function plan(
  context: WorkerContext,
  request: PlanRequest,
  signal: AbortSignal,
): Promise<PackedPlan> {
  const parsed = planSchema.safeParse(request);
  if (!parsed.success) throw ApplicationFailure.nonRetryable(describeIssues(parsed.error), FAILURES.input);
  const { target, priority, expectKernel, urgent } = parsed.data;
  const [nodes, { meta, open, watched }] = await Promise.all([
    lookUp(context, { target, action: 'reboot', urgent }, signal),
    readSnapshot(context),
  ]);
  const queued = new Set(open.filter(isReboot).map(({ node }) => node));
  const asked = {
    request: 'plan',
    action: 'reboot' as const,
    priority,
    expectKernel,
    urgent,
    reason: '',
    requestedBy: '',
    addedAt: Date.now(),
  };
  const added = nodes
    .filter(({ name }) => !queued.has(name))
    .map((node, i) =>
      newEntry({
        ...asked,
        ...resolvedFor(asked, node, context.settings, context.clock.now()),
        index: meta.nextIndex + i,
      }),
    );

  // As in `add --urgent`, the request makes urgent those of its nodes that are queued already.
  const named = new Set(urgent ? nodes.map(({ name }) => name) : []);
  const options = given({ urgent, expectKernel, priority: priority || undefined });
  const amended = open.map((entry) =>
    isReboot(entry) && isQueued(entry) && named.has(entry.node)
      ? { ...entry, ...amendmentsFor(entry, asked.request, options) }
      : entry,
  );
  const entries = [...amended, ...added].sort(inOrder);
  const breathe = breather(signal);
  const rounds = forecast(await viewFor(context, entries, signal), meta, entries, watched);
  for (let round = rounds.next(); ; round = rounds.next()) {
    if (round.done) return pack(round.value);
    await breathe();
  }
}
