import type { ClusterView } from '../drain/cluster-view.js';
import { appsOf } from './app-competition.js';
import type { Contender } from './rank.js';

/** A contender whose apps are counted when they are first asked for. Most of a long queue never gets that far. */
export class Examined implements Contender {
  readonly entry: Contender['entry'];
  readonly node: Contender['node'];
  readonly controlPlane: boolean;
  readonly needs: Contender['needs'];
  readonly busy: boolean;
  readonly probe: boolean;
  readonly shortages: Contender['shortages'];
  #apps: Contender['apps'] | undefined;
  readonly #view: ClusterView;

  constructor(facts: Omit<Contender, 'apps'>, view: ClusterView) {
    this.entry = facts.entry;
    this.node = facts.node;
    this.controlPlane = facts.controlPlane;
    this.needs = facts.needs;
    this.busy = facts.busy;
    this.probe = facts.probe;
    this.shortages = facts.shortages;
    this.#view = view;
  }

  get apps(): Contender['apps'] {
    return (this.#apps ??= appsOf(this.#view.cluster.podsOn(this.node.name), this.#view));
  }
}
