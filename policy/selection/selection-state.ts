import type { Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import type { ClusterView } from '../drain/cluster-view.js';
import type { Entry, Slot } from '../queue/entry.js';
import type { QueueMeta } from '../queue/queue-meta.js';
import type { Stops } from '../queue/stops.js';
import type { Effort } from '../room/effort.js';
import type { RoomSurvey } from '../room/survey.js';
import type { NodeSurvey } from './node-survey.js';

/** All that selection looks at. */
export interface SelectionInput extends ClusterView {
  meta: Stops &
    Pick<QueueMeta, 'blocked' | 'canaries' | 'provenUpdates' | 'budgetUses' | 'stuckBudgets' | 'repairs'>;
  /** The open entries, in order. */
  open: readonly Entry[];
  /** The ended entries whose nodes are still watched. */
  watched: readonly Entry[];
  /** What the gates have against any start. Selection adds the windows and freezes itself. */
  holds: readonly Blocker[];
  /** What the guards have against a node that would otherwise start. `asking` holds its place until they answer. */
  admit(entry: Entry, node: Node): readonly Blocker[] | 'asking';
}

/** A queued entry under consideration. */
export interface Candidate {
  entry: Entry;
  node: Node;
  controlPlane: boolean;
}

/** A node in progress, or one that this round has just started. */
export interface InProgress {
  entry: Entry;
  slot: Slot;
  draining: boolean;
}

/** One round of selection. `out` grows as the round starts nodes. */
export interface SelectionState extends SelectionInput {
  survey: NodeSurvey;
  nodes: readonly Node[];
  members: readonly Node[];
  /** The entries that count toward `limits.maxConcurrent`. */
  out: readonly InProgress[];
  /** The nodes that are parked, and those that are under repair because they were down. */
  parked: readonly InProgress[];
  downRepairs: readonly InProgress[];
  room: RoomSurvey;
  effort: Effort;
}

/** What it means for other nodes that a limit holds one back. */
export type Effect =
  /** Later nodes go ahead, and are counted so that it is not passed over for ever. */
  'passOver' | 'beforeControlPlane' | 'beforeLaterProbes';

/** A rule on which nodes may be in progress together. To add one, write a file and list it in `select.ts`. */
export type Limit = (state: SelectionState) => {
  /** What it has against every ordinary node. It is shown once, on the queue. */
  queue?(): Blocker | undefined;
  /** What it has against this node. */
  holds(candidate: Candidate): Blocker | undefined;
  /** Whether it holds every member, so that a round need not go through the rest of the queue. */
  holdsAll?(): boolean;
  effect?: Effect;
  /** It is costly, so it is asked only about a node that nothing of its own holds. */
  readsPods?: boolean;
  /** What it needs to remember of a node that starts. */
  note?(candidate: Candidate): Partial<Slot>;
};
