import pLimit from 'p-limit';
import type { Node } from '../policy/cluster/node.js';
import { isLeftCordoned } from '../policy/marks/marks.js';
import { isMember } from '../policy/membership.js';
import { matches } from '../policy/selector.js';
import { addUpdate, coolingQuery } from '../workflows/contract/messages.js';
import { queueWorkflowId } from '../workflows/contract/names.js';
import { runCommand } from './commands/run-command.js';
import type { WorkerContext } from './context.js';

const AT_ONCE = 8;
const MAX_LISTED = 50;

export interface AutoAddResult {
  added: string[];
  /** Some of the nodes for which the command broke. An error is not a yes. */
  errors: { node: string; error: string }[];
}

/** Queues the members that match `autoAdd.selector` and for which `autoAdd.command` exits 0. Exit 1 is a no. */
export async function findAndAdd(
  context: WorkerContext,
  request: string,
  signal: AbortSignal,
): Promise<AutoAddResult> {
  const { settings, cache, reader, temporal, queue, log } = context;
  const { autoAdd } = settings;
  const errors: AutoAddResult['errors'] = [];
  if (!autoAdd) return { added: [], errors };
  const { selector = [], command: argv, commandTimeout: timeout, cooldown } = autoAdd;

  const needsReboot = async ({ name: node, addresses }: Node): Promise<boolean> => {
    if (!argv) return true;
    const result = await runCommand(context, {
      name: 'autoAdd.command',
      argv,
      subject: { node, addresses, reason: '' },
      timeout,
      signal,
    });
    // A script written like a boot check exits 0 either way, and prints its answer.
    if (result.kind === 'succeeded') return result.stdout.trim() !== 'false';
    if (result.kind === 'left' || (result.kind === 'failed' && result.code === 1)) return false;
    const error = result.problem;
    log.warn({ node }, `autoAdd.command ${error}`);
    if (errors.length < MAX_LISTED) errors.push({ node, error });
    return false;
  };

  const [cooling, mirror] = await Promise.all([
    reader.query(coolingQuery),
    reader.read(),
    cache.confirm(signal),
  ]);
  const passed = new Set([...cooling, ...mirror.open.map(({ node }) => node)]);
  const candidates = [...cache.cluster.nodes.values()]
    .filter((node) => isMember(node, settings) && matches(selector, node.labels) && !passed.has(node.name))
    // An operator gave up on such a node, and only an operator takes it up again.
    .filter((node) => !isLeftCordoned(node))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const answers = await pLimit(AT_ONCE).map(candidates, needsReboot);
  // Asking hundreds takes a while, and a yes from before a reboot is stale.
  const nodes = candidates.filter(
    ({ name, bootID }, i) => answers[i] && cache.cluster.nodes.get(name)?.bootID === bootID,
  );
  if (nodes.length === 0) return { added: [], errors };

  const reason = argv ? 'autoAdd.command says that it needs a reboot' : 'it matches autoAdd.selector';
  const target = { nodes: nodes.map(({ name }) => name) };
  const { added } = await temporal.workflow.getHandle(queueWorkflowId(queue)).executeUpdate(addUpdate, {
    args: [{ request, target, reason, requestedBy: 'autoAdd', ignoreUnknown: true, cooldown }],
  });
  return { added: added.map(({ node }) => node), errors };
}
