import type { Fleet } from '../fleet.js';
import type { Manifest } from '../kube/api.js';
import type { Labels } from '../kube/objects.js';
import { controllersOf, realBudget } from './controllers.js';
import { type App, layOut, type Replica, uidOf } from './layout.js';
import { CREATED } from './managed-fields.js';
import { realNode } from './real-node.js';
import { podOutline } from './real-pod.js';
import { storedPod } from './stored-pod.js';

/** A cluster that is in etcd before its control plane starts, and that a fleet then takes over. */
export class LargeCluster {
  readonly apps: App[];
  readonly replicas: Replica[];
  readonly namespaces: string[];

  constructor(
    readonly nodes: number,
    private readonly nodeLabels: Labels,
  ) {
    ({ apps: this.apps, replicas: this.replicas } = layOut(nodes));
    this.namespaces = [...new Set(this.apps.map(({ namespace }) => namespace))];
  }

  *objects(): Generator<Manifest> {
    for (const name of this.namespaces) {
      const metadata = { name, uid: uidOf(name), creationTimestamp: CREATED };
      yield { apiVersion: 'v1', kind: 'Namespace', metadata, status: { phase: 'Active' } };
    }
    for (let index = 0; index < this.nodes; index++)
      yield { apiVersion: 'v1', kind: 'Node', ...realNode(index, this.nodeLabels) };
    for (const app of this.apps) {
      const budget = realBudget(app);
      yield* [...controllersOf(app), ...(budget ? [budget] : [])];
    }
    for (const replica of this.replicas)
      yield { apiVersion: 'v1', kind: 'Pod', ...storedPod(replica, this.nodes) };
  }

  /** Gives each node a machine, and has the kubelets and the witness know of each pod. */
  handTo(fleet: Fleet): void {
    for (const name of this.namespaces) fleet.adoptNamespace(name);
    for (let index = 0; index < this.nodes; index++) fleet.adoptNode(realNode(index, this.nodeLabels));
    for (const replica of this.replicas) fleet.pods.assume(podOutline(replica));
  }
}
