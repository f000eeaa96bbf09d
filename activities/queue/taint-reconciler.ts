import { setTimeout as sleep } from 'node:timers/promises';
import type { Node } from '../../policy/cluster/node.js';
import { MARK } from '../../policy/marks/marks.js';
import { tidyPatch } from '../../policy/marks/patches.js';
import { messageOf } from '../../values/errors.js';
import type { WorkerContext } from '../context.js';
import { patchNode } from '../kube/nodes.js';

const AT_ONCE = 4;
const AFTER_FAILURE = 3000;

/**
 * Brings steering taints in line with the queue, and takes the note off a node that someone has uncordoned.
 * It patches only what differs, so a roll-out costs one request for each node that waits.
 */
export class TaintReconciler {
  private steered: ReadonlySet<string> = new Set();
  private signal: AbortSignal | undefined;
  private running = false;
  private dirty = false;
  /** The version of each node that was last patched. Until the cache moves past it, there is nothing to do. */
  private readonly patched = new Map<string, string>();
  /** The nodes that need no patch, and whether that was as steered ones. Each decision goes over thousands. */
  private readonly tidyFor = new WeakMap<Node, boolean>();

  constructor(private readonly context: WorkerContext) {}

  /** Works towards this until the signal aborts: an old decision must not go on tainting. */
  want(steered: ReadonlySet<string>, signal: AbortSignal): void {
    this.steered = steered;
    this.signal = signal;
    this.dirty = true;
    if (!this.running) void this.run();
  }

  private async run(): Promise<void> {
    const { nodes } = this.context.cache.cluster;
    this.running = true;
    while (this.dirty) {
      this.dirty = false;
      for (const [name, version] of this.patched)
        if (nodes.get(name)?.resourceVersion !== version) this.patched.delete(name);
      const names = nodes.keys();
      const work = async (): Promise<void> => {
        for (let next = names.next(); !next.done && !this.signal?.aborted; next = names.next()) {
          const patching = this.tidy(next.value);
          if (patching) await patching;
        }
      };
      await Promise.all(Array.from({ length: AT_ONCE }, work));
    }
    this.running = false;
  }

  private tidy(name: string): Promise<unknown> | undefined {
    const { api, cache, queue, log } = this.context;
    const node = cache.cluster.nodes.get(name);
    if (!node || this.patched.get(name) === node.resourceVersion) return undefined;
    const isSteered = this.steered.has(name);
    if (this.tidyFor.get(node) === isSteered) return undefined;
    const patch = tidyPatch(node, queue, isSteered && !(MARK in node.annotations));
    if (!patch) return void this.tidyFor.set(node, isSteered);
    this.patched.set(name, node.resourceVersion);
    return patchNode(api, node, patch).catch(async (error: unknown) => {
      log.warn({ node: name }, `could not update the steering taint: ${messageOf(error)}`);
      await sleep(AFTER_FAILURE, undefined, { ref: false });
      this.patched.delete(name);
      this.dirty = true;
    });
  }
}
