import { randomBytes, randomInt } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { AuditLog } from './control-plane/audit-log.js';
import type { Sandbox } from './control-plane/sandbox.js';
import { Api } from './kube/api.js';
import { Informer } from './kube/informer.js';
import { type Labels, type Node, type Pod, podPath } from './kube/objects.js';
import { Commands } from './simulator/commands.js';
import type { MachineBehaviour } from './simulator/machine-behaviour.js';
import type { Machine } from './simulator/machine.js';
import type { NodeSpec } from './simulator/node-object.js';
import { Simulator, type Timings } from './simulator/simulator.js';
import { violations } from './witness/promises.js';
import type { Evidence, Rules } from './witness/rules.js';
import { Witness } from './witness/witness.js';
import { Workloads } from './workloads.js';

/** One node of a fleet. */
export interface FleetNode extends Omit<NodeSpec, 'name' | 'address'> {
  /** Default: whether its name starts with `cp`. */
  controlPlane?: boolean;
  zone?: string;
  machine?: Partial<MachineBehaviour>;
}

/** What a fleet starts with. */
export interface FleetOptions extends Timings {
  /** Names, names with details, or a count for `w1`, `w2` and so on. */
  nodes?: number | string[] | Record<string, FleetNode>;
  /** Default: a random one. */
  id?: string;
  /** What goes before each node's name. Default: the ID and a dash. */
  prefix?: string;
}

const OWNER_LABEL = 'sandbox/fleet';
const MEMBER_LABEL = 'sandbox/member';

/** The labels of every node of the fleet with this ID. */
export const fleetLabels = (id: string): Labels => ({ [OWNER_LABEL]: id, [MEMBER_LABEL]: id });

/** Simulated nodes with their namespaces, workloads and witness. Many fleets can share one control plane. */
export class Fleet {
  readonly id: string;
  readonly prefix: string;
  /** The namespace of workloads that name no other. */
  readonly namespace: string;
  /** For a worker's `nodeSelector`. A node that loses this label stays in the fleet. */
  readonly nodeSelector: string;
  /** Labels that mark an object as this fleet's. */
  readonly nodeLabels: Labels;
  /** For files. Removed by `close`. */
  readonly directory: string;
  readonly api: Api;
  readonly nodes: Informer<Node>;
  readonly pods: Informer<Pod>;
  readonly witness: Witness;
  readonly simulator: Simulator;
  readonly workloads: Workloads;
  readonly #namespaces = new Map<string | undefined, Labels | undefined>();
  readonly #subnet = randomInt(1, 255);
  #addresses = randomInt(1, 200) * 250;

  private constructor(
    sandbox: Sandbox,
    options: FleetOptions,
    readonly commands: Commands,
  ) {
    const { id = `s${randomBytes(3).toString('hex')}`, prefix } = options;
    this.namespace = this.id = id;
    this.prefix = prefix ?? `${id}-`;
    this.nodeSelector = `${MEMBER_LABEL}=${id}`;
    this.nodeLabels = { [OWNER_LABEL]: id };
    this.directory = commands.directory;
    this.api = new Api(sandbox.cluster.api.credentials);
    this.nodes = new Informer(this.api, `/api/v1/nodes?labelSelector=${OWNER_LABEL}=${id}`);
    this.pods = new Informer(this.api, '/api/v1/pods?', (pod) => this.#isOurs(pod));
    this.witness = new Witness(this.api, this.nodes, this.pods);
    const { api, nodes, pods, witness } = this;
    this.simulator = new Simulator({ api, nodes, pods, commands, onlooker: witness }, options);
    this.workloads = new Workloads(this);
  }

  static async start(sandbox: Sandbox, options: FleetOptions = {}): Promise<Fleet> {
    const commands = new Commands(mkdtempSync(join(sandbox.description.directory, 'fleet-')));
    await commands.start();
    const fleet = new Fleet(sandbox, options, commands);
    try {
      await Promise.all([fleet.nodes.start(), fleet.pods.start(), fleet.addNamespace(fleet.namespace)]);
      await pLimit(16).map(nodesOf(options), ([name, node]) => fleet.addNode(name, node));
    } catch (error) {
      await fleet.close({ remove: false });
      throw error;
    }
    return fleet;
  }

  /** A node's name in the cluster, from that or from its short name. */
  nodeName(name: string): string {
    return name.startsWith(this.prefix) ? name : this.prefix + name;
  }

  machine(name: string): Machine {
    const machine = this.simulator.machines.get(this.nodeName(name));
    if (!machine) throw new Error(`The fleet has no node ${name}.`);
    return machine;
  }

  addNode(name: string, node: FleetNode = {}): Promise<Machine> {
    const { controlPlane = name.startsWith('cp'), zone, machine, ...spec } = node;
    const host = this.#addresses++;
    const address = `127.${this.#subnet}.${Math.floor(host / 250) % 256}.${(host % 250) + 1}`;
    const labels = {
      ...fleetLabels(this.id),
      ...(controlPlane && { 'node-role.kubernetes.io/control-plane': '' }),
      ...(zone && { 'topology.kubernetes.io/zone': zone }),
      ...spec.labels,
    };
    return this.simulator.add({ ...spec, name: this.nodeName(name), address, labels }, machine);
  }

  /** Gives a machine to a node that was there before the fleet, and that has the fleet's labels. */
  adoptNode(node: Node): void {
    this.simulator.adopt(node);
    this.nodes.assume(node);
  }

  adoptNamespace(name: string): void {
    this.#namespaces.set(name, { 'kubernetes.io/metadata.name': name });
  }

  /** Creates a namespace of exactly this name, which `close` removes. */
  async addNamespace(name: string, labels: Labels = {}): Promise<string> {
    const { metadata } = await this.api.post('/api/v1/namespaces', {
      metadata: { name, labels: { ...this.nodeLabels, ...labels } },
    });
    this.#namespaces.set(name, metadata.labels);
    return name;
  }

  /** Breaches of the promises so far, by the program whose requests are in `audits` and whose queue lists `entries`. */
  async violations(
    { entries, ...rules }: Rules & Pick<Evidence, 'entries'>,
    ...audits: AuditLog[]
  ): Promise<string[]> {
    const marks = await this.witness.marks();
    const requests = (await Promise.all(audits.map((audit) => audit.read()))).flat();
    const patchedPods = await this.witness.patchedPods(requests);
    const namespaceLabels = this.#namespaces;
    return violations(this.witness, rules, { marks, patchedPods, requests, entries, namespaceLabels });
  }

  /** Stops simulating, and removes the fleet's objects unless the control plane is about to go anyway. */
  async close({ remove = true } = {}): Promise<void> {
    for (const part of [this.simulator, this.workloads, this.commands, this.nodes, this.pods]) part.stop();
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 3 });
    try {
      if (remove) await this.#removeObjects();
    } finally {
      this.api.close();
    }
  }

  async #removeObjects(): Promise<void> {
    // First, so that controllers can create no more pods.
    for (const name of this.#namespaces.keys()) {
      await this.api.delete(`/api/v1/namespaces/${name}`).catch(() => undefined);
      await this.api.delete(`/api/v1/namespaces/${name}/pods`, { gracePeriodSeconds: 0 });
    }
    for (const pod of this.pods.objects.values()) {
      if (this.#namespaces.has(pod.metadata.namespace)) continue;
      await this.api.delete(podPath(pod), { gracePeriodSeconds: 0 });
    }
    for (const kind of ['nodes', 'persistentvolumes']) {
      await this.api.delete(`/api/v1/${kind}?labelSelector=${OWNER_LABEL}=${this.id}`);
    }
  }

  #isOurs({ metadata, spec }: Pod): boolean {
    return this.#namespaces.has(metadata.namespace) || this.simulator.machines.has(spec.nodeName ?? '');
  }
}

function nodesOf({ nodes = [] }: FleetOptions): [string, FleetNode][] {
  if (typeof nodes === 'number') return Array.from({ length: nodes }, (_, index) => [`w${index + 1}`, {}]);
  return Array.isArray(nodes) ? nodes.map((name) => [name, {}]) : Object.entries(nodes);
}
