import { matches } from '../../values/selector.js';
import type { Budget } from './budget.js';
import type { Labelled } from './pod-rules.js';
import { ByTerm } from './term-index.js';

/** A budget's status changes all the time and its selector seldom does, so what is remembered points to this. */
interface Latest {
  budget: Budget;
}

const NONE: readonly Latest[] = [];

/** The budgets of one namespace, by the pods that they select. */
export class BudgetIndex {
  private readonly byKey = new Map<string, Latest>();
  private readonly byTerm = new ByTerm<Latest>();
  /** Replicas share their labels, and a pod that changes them gets new ones. */
  private byLabels = new WeakMap<Labelled['labels'], readonly Latest[]>();

  get isEmpty(): boolean {
    return this.byKey.size === 0;
  }

  set(budget: Budget): void {
    const { key, selector } = budget;
    const known = this.byKey.get(key);
    const before = known?.budget.selector;
    if (known && (before === selector || JSON.stringify(before) === JSON.stringify(selector)))
      return void (known.budget = budget);
    this.remove(key);
    const latest = { budget };
    this.byKey.set(key, latest);
    if (selector) this.byTerm.add({ selector }, latest);
  }

  remove(key: string): void {
    const known = this.byKey.get(key);
    if (known?.budget.selector) this.byTerm.remove({ selector: known.budget.selector }, known);
    this.byKey.delete(key);
    this.byLabels = new WeakMap();
  }

  selecting(pod: Labelled): Budget[] {
    const { labels } = pod;
    let found = this.byLabels.get(labels);
    if (!found) {
      found = this.byTerm.maySelect(pod).filter(({ budget: { selector = [] } }) => matches(selector, labels));
      this.byLabels.set(labels, found.length > 0 ? found.slice() : NONE);
    }
    return found.map(({ budget }) => budget);
  }
}
