// Rules about other pods are looked up by all the labels that they name. One label alone, such as a Helm chart's
// `app.kubernetes.io/component`, may be on most pods of a cluster.
import type { Selector } from '../../values/selector.js';
import type { Labelled } from './pod-rules.js';

interface Term {
  selector: Selector;
}

/** The labels that every pod of a term has. `name` stands for their keys, and `shelf` for their values. */
interface Exact {
  keys: string[];
  name: string;
  shelf: string;
}

const known = new WeakMap<Selector, Exact>();

function exactOf({ selector }: Term): Exact {
  let exact = known.get(selector);
  if (exact) return exact;
  const named = selector.filter(({ operator, values }) => operator === 'In' && values.length === 1);
  const keys = named.map(({ key }) => key);
  exact = { keys, name: keys.join(), shelf: named.map(({ values }) => values[0]).join() };
  known.set(selector, exact);
  return exact;
}

/** Items by the values that they have, or ask for, under some keys. */
class Shelves<T> {
  readonly byValues = new Map<string, Set<T>>();

  constructor(readonly keys: readonly string[]) {}

  /** Undefined for a pod that lacks one of the labels. */
  shelfOf({ labels }: Labelled): string | undefined {
    let shelf: string | undefined;
    for (const key of this.keys) {
      const value = labels[key];
      if (value === undefined) return undefined;
      shelf = shelf === undefined ? value : `${shelf},${value}`;
    }
    return shelf ?? '';
  }

  add(shelf: string | undefined, item: T): void {
    if (shelf !== undefined && !this.byValues.get(shelf)?.add(item))
      this.byValues.set(shelf, new Set([item]));
  }

  remove(shelf: string | undefined, item: T): void {
    const items = shelf === undefined ? undefined : this.byValues.get(shelf);
    if (items?.delete(item) && items.size === 0) this.byValues.delete(shelf ?? '');
  }
}

/** Items that have terms. */
export class ByTerm<T> {
  private readonly byKeys = new Map<string, Shelves<T>>();

  add(term: Term, item: T): void {
    const { keys, name, shelf } = exactOf(term);
    const shelves = this.byKeys.get(name) ?? new Shelves<T>(keys);
    this.byKeys.set(name, shelves);
    shelves.add(shelf, item);
  }

  remove(term: Term, item: T): void {
    const { name, shelf } = exactOf(term);
    const shelves = this.byKeys.get(name);
    shelves?.remove(shelf, item);
    if (shelves?.byValues.size === 0) this.byKeys.delete(name);
  }

  /** Makes this, while it is empty, a copy of another. */
  copyFrom({ byKeys }: ByTerm<T>): void {
    for (const [name, { keys, byValues }] of byKeys) {
      const shelves = new Shelves<T>(keys);
      for (const [shelf, items] of byValues) shelves.byValues.set(shelf, new Set(items));
      this.byKeys.set(name, shelves);
    }
  }

  /** They include every item with a term that selects the pod. One with several such terms may come more than once. */
  maySelect(pod: Labelled): T[] {
    const found: T[] = [];
    for (const shelves of this.byKeys.values()) {
      const shelf = shelves.shelfOf(pod);
      const items = shelf === undefined ? undefined : shelves.byValues.get(shelf);
      if (items) for (const item of items) found.push(item);
    }
    return found;
  }
}

/** Items that have labels. They are filed under some keys once a term has asked for those. */
export class ByLabels<T extends Labelled> {
  readonly all: Set<T>;
  private readonly byKeys = new Map<string, Shelves<T>>();

  constructor(items: Iterable<T> = []) {
    this.all = new Set(items);
  }

  add(item: T): void {
    this.all.add(item);
    for (const shelves of this.byKeys.values()) shelves.add(shelves.shelfOf(item), item);
  }

  remove(item: T): void {
    this.all.delete(item);
    for (const shelves of this.byKeys.values()) shelves.remove(shelves.shelfOf(item), item);
  }

  /** They include every item that the term selects. */
  mayBeSelectedBy(term: Term): Iterable<T> {
    const { keys, name, shelf } = exactOf(term);
    if (keys.length === 0) return this.all;
    let shelves = this.byKeys.get(name);
    if (!shelves) {
      this.byKeys.set(name, (shelves = new Shelves<T>(keys)));
      for (const item of this.all) shelves.add(shelves.shelfOf(item), item);
    }
    return shelves.byValues.get(shelf) ?? [];
  }
}
