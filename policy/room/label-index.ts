import type { V1NodeSelectorTerm } from '@kubernetes/client-node';
import { grouped } from '../../values/grouped.js';
import type { Node } from '../cluster/node.js';
import { requiredTerms } from '../cluster/placement.js';
import type { Shape } from './shape.js';

/** Finds the nodes that may allow a shape from the label values that it names, without a look at all the others. */
export class LabelIndex {
  private readonly byKey = new Map<string, Map<string, Node[]>>();
  private readonly byReach = new Map<string, readonly Node[]>();
  private positions: Map<Node, number> | undefined;

  constructor(private readonly all: readonly Node[]) {}

  /** They keep their order, and include every node that allows the shape. */
  nodesFor({ demand: { placement }, volumes, reach }: Shape): readonly Node[] {
    let nodes = this.byReach.get(reach);
    if (!nodes) {
      const required = requiredTerms(placement);
      nodes = this.fewest([
        ...Object.entries(placement.nodeSelector ?? {}).map(([key, value]) => this.having(key, value)),
        ...[...(required ? [required] : []), ...volumes].map((terms) =>
          this.union(terms.map((term) => this.mayMeet(term))),
        ),
      ]);
      this.byReach.set(reach, nodes);
    }
    return nodes;
  }

  private mayMeet({ matchExpressions = [] }: V1NodeSelectorTerm): readonly Node[] {
    const named = matchExpressions
      .filter(({ operator }) => operator === 'In')
      .map(({ key, values = [] }) => this.union(values.map((value) => this.having(key, value))));
    return this.fewest(named);
  }

  private having(key: string, value: string): readonly Node[] {
    return this.byValue(key).get(value) ?? [];
  }

  byValue(key: string): ReadonlyMap<string, readonly Node[]> {
    const byValue = this.byKey.get(key) ?? grouped(this.all, ({ labels }) => labels[key]);
    this.byKey.set(key, byValue);
    return byValue;
  }

  private fewest(lists: (readonly Node[])[]): readonly Node[] {
    return lists.reduce((best, list) => (list.length < best.length ? list : best), this.all);
  }

  private union(lists: (readonly Node[])[]): readonly Node[] {
    if (lists.length <= 1) return lists[0] ?? [];
    if (lists.includes(this.all)) return this.all;
    const positions = (this.positions ??= new Map(this.all.map((node, i) => [node, i])));
    return [...new Set(lists.flat())].sort((a, b) => (positions.get(a) ?? 0) - (positions.get(b) ?? 0));
  }
}
