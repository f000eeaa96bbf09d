import type { Sandbox } from '../sandbox/control-plane/sandbox.js';
import { freePort } from '../worker/programs/free-port.js';
import { printTable, seconds, type Verdict } from './figures.js';
import { WAITING_STATES, type WaitingState } from './idle-states.js';
import { MeteredTemporal, type Usage } from './metered-temporal.js';
import { Rig } from './rig.js';
import { stillVerdict, untilAtRest, watchFor, type Stillness } from './stillness.js';

const DAY = 86_400_000;
const SCRAPE_EVERY = 15_000;

/** `Usage` is for a day at the rate that was seen. */
type Watched = WaitingState & Stillness & Usage & { cancelMs?: number; takeOverMs?: number };

/** Watches waiting queues side by side, each with a fleet, a worker and a namespace of Temporal to itself. */
export async function idle(sandbox: Sandbox, ms: number): Promise<Verdict[]> {
  const namespaceOf = (index: number): string => `idle${index}`;
  const namespaces = WAITING_STATES.map((_, index) => namespaceOf(index));
  await using temporal = await MeteredTemporal.start(sandbox.description.directory, namespaces);
  const results = await Promise.all(
    WAITING_STATES.map((state, index) => watch(sandbox, temporal, namespaceOf(index), state, ms)),
  );

  const count = (number: number): string => Math.round(number).toLocaleString('en');
  const time = (took: number | undefined): string => (took === undefined ? '' : seconds(took));
  printTable(`idle: 3 nodes, watched for ${seconds(ms, 0)}`, [
    ['Queue', 'API requests', 'New events', 'Actions a day', 'All calls a day', 'Cancel', 'Take-over'],
    ...results.map((it) => [
      ...[it.name, it.requests, it.events, count(it.actions), count(it.calls)],
      ...[time(it.cancelMs), time(it.takeOverMs)],
    ]),
  ]);
  const most = (field: keyof Stillness | 'actions' | 'cancelMs' | 'takeOverMs', of = results): number =>
    Math.max(...of.map((result) => result[field] ?? 0));
  const actions = most(
    'actions',
    results.filter(({ inProgress }) => !inProgress),
  );
  return [
    stillVerdict('An idle or blocked queue', { requests: most('requests'), events: most('events') }, ms),
    ['Billed actions of an idle queue, a day', 'at most 5,000', count(actions), actions <= 5000],
    ['A cancel after a long wait', '3 s', seconds(most('cancelMs')), most('cancelMs') <= 3000],
    [
      "A lost worker's wait, until another has it",
      '60 s',
      seconds(most('takeOverMs')),
      most('takeOverMs') <= 60_000,
    ],
  ];
}

async function watch(
  sandbox: Sandbox,
  temporal: MeteredTemporal,
  namespace: string,
  state: WaitingState,
  ms: number,
): Promise<Watched> {
  const rig = await Rig.start(
    sandbox,
    namespace,
    { nodes: 3 },
    {
      address: temporal.address,
      namespace,
    },
  );
  const metrics = `127.0.0.1:${await freePort()}`;
  try {
    const worker = await rig.startWorker(1, {}, ['--metrics-address', metrics]);
    // As Prometheus would. A scrape fails while the worker is being replaced.
    const scrape = (): void =>
      void fetch(`http://${metrics}/metrics`).then(
        (it) => it.text(),
        () => {},
      );
    using _scrapes = setInterval(scrape, SCRAPE_EVERY);
    const entries = await state.enter(rig);
    await untilAtRest(rig, entries);
    const before = await temporal.usageOf(namespace);
    const still = await watchFor(rig, entries, ms);
    const after = await temporal.usageOf(namespace);
    const daily = (field: keyof Usage): number => ((after[field] - before[field]) * DAY) / ms;
    await rig.verify({ marked: true });
    const cancelMs = await state.timeCancel?.(rig);
    const takeOverMs = await state.timeTakeOver?.(rig, worker, () => rig.startWorker(1));
    return { ...state, ...still, actions: daily('actions'), calls: daily('calls'), cancelMs, takeOverMs };
  } finally {
    await rig.close();
  }
}
