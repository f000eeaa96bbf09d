import type { Settings } from '../../settings/schema.js';
import type { Blocker } from '../blocker.js';
import { partsOf, type Pod } from '../cluster/pod.js';
import type { ClusterView } from '../drain/cluster-view.js';
import { settingsOn, viewOn } from '../pools.js';
import type { SelectionState } from './selection-state.js';
import { DefaultBudget, defaultBudgetOf } from '../apps/default-budget.js';

/** By app: how many of these pods would draw on its default budget. */
export function appsOf(pods: readonly Pod[], view: ClusterView): Map<string, number> {
  const apps = new Map<string, number>();
  for (const pod of pods) {
    const app = defaultBudgetOf(pod, view);
    if (app) apps.set(app, (apps.get(app) ?? 0) + 1);
  }
  return apps;
}

/** Keeps a node waiting, uncordoned, while its drain would only wait for a default budget. */
export class AppCompetition {
  private readonly budgets = new Map<Settings, Map<string, DefaultBudget>>();
  /** By app: the first of the `counted` nodes in progress that has yet to claim pods of it, and how many they all have. */
  private readonly uses = new Map<string, { node: string; pods: number }>();
  private counted = 0;

  constructor(private readonly state: SelectionState) {}

  /** Why a node with pods of these apps must wait for a node that is in progress, or just was. */
  rival(candidate: string, apps: ReadonlyMap<string, number>): Blocker | undefined {
    this.catchUp();
    for (const [app, pods] of apps) {
      const use = this.uses.get(app);
      if (!use && !this.state.shortfalls?.byApp.has(app)) continue;
      const { allowed, wait } = this.budgetOf(app, candidate);
      if (wait && allowed === 0) return wait.blocker;
      if (!use || use.pods + pods <= allowed) continue;
      const message = `${app} also has a pod on ${use.node}, which is draining, and its default budget cannot spare both`;
      return { kind: 'DefaultBudget', object: partsOf(app).key, message };
    }
    return undefined;
  }

  private catchUp(): void {
    for (const { entry, draining } of this.state.out.slice(this.counted)) {
      for (const [app, pods] of draining ? this.remainingOn(entry.node) : []) {
        const use = this.uses.get(app);
        if (use) use.pods += pods;
        else this.uses.set(app, { node: entry.node, pods });
      }
    }
    this.counted = this.state.out.length;
  }

  /** The app's default budget as a drain of this node would see it. */
  private budgetOf(app: string, node: string): DefaultBudget {
    const settings = settingsOn(node, this.state);
    const known = this.state.shortfalls?.byApp.has(app) ? this.budgets : this.state.survey.defaultBudgets;
    const byApp = known.get(settings) ?? new Map<string, DefaultBudget>();
    const budget = byApp.get(app) ?? new DefaultBudget(app, viewOn(node, this.state));
    known.set(settings, byApp.set(app, budget));
    return budget;
  }

  /** The pods that a drain has yet to claim. Those that it has claimed are already out of `allowed`. */
  private remainingOn(node: string): Map<string, number> {
    const { cluster, shortfalls } = this.state;
    const isClaimed = (pod: Pod): boolean =>
      pod.app !== undefined &&
      Boolean(shortfalls?.byApp.has(pod.app)) &&
      this.budgetOf(pod.app, node).hasClaimed(pod);
    const pods = cluster.podsOn(node).filter((pod) => !isClaimed(pod));
    return appsOf(pods, this.state);
  }
}
