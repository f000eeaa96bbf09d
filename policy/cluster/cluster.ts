import { matches } from '../../values/selector.js';
import { MARK } from '../marks/marks.js';
import type { Annotations } from './annotations.js';
import { BudgetIndex } from './budget-index.js';
import type { Budget } from './budget.js';
import type { ClaimReach } from './claim.js';
import { Groups } from './groups.js';
import type { Node } from './node.js';
import { selects, type Labelled, type PodTerm } from './pod-rules.js';
import { isFinished, type Pod } from './pod.js';
import { ByLabels, ByTerm } from './term-index.js';
import { usageOf, type Usage } from './usage.js';

/** A pod that tolerates the cordon can come and go without end. */
const MOST_DEPARTED = 500;

/** A copy of the cluster in memory. Watches keep the worker's up to date; a forecast plays on a copy. */
export class Cluster {
  readonly nodes = new Map<string, Node>();
  /** Labels by namespace. Filled only when the settings select namespaces by label. */
  readonly namespaces = new Map<string, Record<string, string>>();
  /** What owners say on a namespace. Filled only when the worker may watch namespaces. */
  readonly namespaceAnnotations = new Map<string, Annotations>();
  /** By `namespace/name`. The worker may not watch claims, so this has only those that it has looked up. */
  readonly claims = new Map<string, ClaimReach>();
  private readonly podsByKey = new Map<string, Pod>();
  private readonly surgingByKey = new Map<string, Pod>();
  private readonly podsByNode = new Groups<Pod>();
  private readonly podsByApp = new Groups<Pod>();
  private readonly unboundByNode = new Groups<Pod>();
  private readonly unhealthyByNamespace = new Groups<Pod>();
  private readonly unboundByKey = new Map<string, Pod>();
  private readonly podsByNamespace = new Map<string, ByLabels<Pod>>();
  private readonly repelling = new ByTerm<Pod>();
  /** The labels that some pod's anti-affinity has ever asked about. */
  private readonly repellingKeys = new Set<string>();
  private readonly usageByNode = new Map<string, Usage>();
  private readonly departedByNode = new Map<string, readonly Pod[]>();
  private readonly budgetsByKey = new Map<string, Budget>();
  private readonly budgetsByNamespace = new Map<string, BudgetIndex>();

  get pods(): ReadonlyMap<string, Pod> {
    return this.podsByKey;
  }

  /** The pods that have the mark of a surge. */
  get surging(): ReadonlyMap<string, Pod> {
    return this.surgingByKey;
  }

  get budgets(): ReadonlyMap<string, Budget> {
    return this.budgetsByKey;
  }

  /** The pods that have no node. */
  get unbound(): ReadonlyMap<string, Pod> {
    return this.unboundByKey;
  }

  /** A copy that a forecast may change. */
  copy(): Cluster {
    const copy = new Cluster();
    for (const [name, node] of this.nodes) copy.nodes.set(name, node);
    for (const [name, labels] of this.namespaces) copy.namespaces.set(name, labels);
    for (const [name, annotations] of this.namespaceAnnotations)
      copy.namespaceAnnotations.set(name, annotations);
    for (const [key, reach] of this.claims) copy.claims.set(key, reach);
    for (const [name, pods] of this.departedByNode) copy.departedByNode.set(name, pods);
    // To file each pod anew would hold the event loop three times as long.
    for (const name of ['podsByKey', 'surgingByKey', 'unboundByKey'] as const)
      for (const [key, pod] of this[name]) copy[name].set(key, pod);
    for (const name of ['podsByNode', 'podsByApp', 'unboundByNode', 'unhealthyByNamespace'] as const)
      copy[name].copyFrom(this[name]);
    for (const [name, { all }] of this.podsByNamespace) copy.podsByNamespace.set(name, new ByLabels(all));
    copy.repelling.copyFrom(this.repelling);
    for (const key of this.repellingKeys) copy.repellingKeys.add(key);
    for (const budget of this.budgets.values()) copy.setBudget(budget);
    return copy;
  }

  setPod(pod: Pod): void {
    const before = this.podsByKey.get(pod.key);
    if (before) this.unfile(before);
    this.podsByKey.set(pod.key, pod);
    if (pod.surge) this.surgingByKey.set(pod.key, pod);
    if (pod.node) this.podsByNode.add(pod.node, pod);
    if (pod.app) this.podsByApp.add(pod.app, pod);
    if (pod.meantFor) this.unboundByNode.add(pod.meantFor, pod);
    if (!pod.ready || pod.terminatingSince) this.unhealthyByNamespace.add(pod.namespace, pod);
    if (pod.node) this.usageByNode.delete(pod.node);
    else this.unboundByKey.set(pod.key, pod);
    for (const term of pod.demand.antiAffinity) {
      this.repelling.add(term, pod);
      for (const { key } of term.selector) this.repellingKeys.add(key);
    }
    let neighbours = this.podsByNamespace.get(pod.namespace);
    if (!neighbours) this.podsByNamespace.set(pod.namespace, (neighbours = new ByLabels<Pod>()));
    neighbours.add(pod);
  }

  removePod(key: string): void {
    const pod = this.podsByKey.get(key);
    if (!pod) return;
    this.unfile(pod);
    const inProgress = (name: string): boolean => MARK in (this.nodes.get(name)?.annotations ?? {});
    for (const name of this.departedByNode.keys()) if (!inProgress(name)) this.departedByNode.delete(name);
    if (pod.node && inProgress(pod.node))
      this.departedByNode.set(pod.node, [...this.departedFrom(pod.node), pod].slice(-MOST_DEPARTED));
  }

  private unfile(pod: Pod): void {
    this.podsByKey.delete(pod.key);
    this.surgingByKey.delete(pod.key);
    if (pod.node) this.podsByNode.remove(pod.node, pod);
    if (pod.app) this.podsByApp.remove(pod.app, pod);
    if (pod.meantFor) this.unboundByNode.remove(pod.meantFor, pod);
    this.unhealthyByNamespace.remove(pod.namespace, pod);
    if (pod.node) this.usageByNode.delete(pod.node);
    else this.unboundByKey.delete(pod.key);
    for (const term of pod.demand.antiAffinity) this.repelling.remove(term, pod);
    const neighbours = this.podsByNamespace.get(pod.namespace);
    neighbours?.remove(pod);
    if (neighbours?.all.size === 0) this.podsByNamespace.delete(pod.namespace);
  }

  setBudget(budget: Budget): void {
    this.budgetsByKey.set(budget.key, budget);
    const index = this.budgetsByNamespace.get(budget.namespace) ?? new BudgetIndex();
    index.set(budget);
    this.budgetsByNamespace.set(budget.namespace, index);
  }

  removeBudget(key: string): void {
    const budget = this.budgetsByKey.get(key);
    if (!budget) return;
    this.budgetsByKey.delete(key);
    const index = this.budgetsByNamespace.get(budget.namespace);
    index?.remove(key);
    if (index?.isEmpty) this.budgetsByNamespace.delete(budget.namespace);
  }

  podsOn(node: string): Pod[] {
    return this.podsByNode.get(node);
  }

  /** What the node's pods take of it. */
  usageOf(node: string): Usage {
    let usage = this.usageByNode.get(node);
    if (!usage) this.usageByNode.set(node, (usage = usageOf(this.podsOn(node))));
    return usage;
  }

  /** The pods that have gone from a node while it was in progress. Their replacements may not exist yet. */
  departedFrom(node: string): readonly Pod[] {
    return this.departedByNode.get(node) ?? [];
  }

  podsSelectedBy(term: PodTerm): Pod[] {
    const found: Pod[] = [];
    for (const namespace of new Set(term.namespaces ?? this.podsByNamespace.keys())) {
      for (const pod of this.podsByNamespace.get(namespace)?.mayBeSelectedBy(term) ?? [])
        if (selects(term, pod)) found.push(pod);
    }
    return found;
  }

  /** The pods whose anti-affinity may select such a pod. */
  podsThatMayRepel(pod: Labelled): Pod[] {
    return this.repelling.maySelect(pod);
  }

  /** Equal for pods that no pod's anti-affinity can tell apart. */
  asSeenByRepelling({ namespace, labels }: Labelled): string {
    let seen = namespace;
    for (const key in labels) if (this.repellingKeys.has(key)) seen += ` ${key}=${labels[key]}`;
    return seen;
  }

  /** An app's pods, with those that are terminating or have finished. */
  podsOf(app: string): Pod[] {
    return this.podsByApp.get(app);
  }

  /** The pods that DaemonSets have made for a node, and that the scheduler has not bound. */
  daemonPodsMeantFor(node: string): Pod[] {
    return this.unboundByNode.get(node);
  }

  /** The budgets that select a pod. */
  budgetsOf(pod: Pod): Budget[] {
    return this.budgetsByNamespace.get(pod.namespace)?.selecting(pod) ?? [];
  }

  /** The pods that a budget selects and does not count as healthy. */
  unhealthyUnder({ namespace, selector }: Budget): Pod[] {
    if (!selector) return [];
    return this.unhealthyByNamespace
      .get(namespace)
      .filter((pod) => !isFinished(pod) && matches(selector, pod.labels));
  }
}
