import { setMaxListeners } from 'node:events';
import type { Api } from '../kube/api.js';
import type { Informer } from '../kube/informer.js';
import { type Node, type Pod, podKey } from '../kube/objects.js';
import type { Call, Commands, Reply } from './commands.js';
import { type MachineBehaviour, QUICK_MACHINE } from './machine-behaviour.js';
import { Machine, type Onlooker, type Surroundings } from './machine.js';
import type { NodeSpec } from './node-object.js';
import type { PodBehaviour } from './pod-status.js';
import { argumentsOf, type RepairStep } from './repair-steps.js';

/** How all machines and pods behave, unless told otherwise. */
export interface Timings {
  machines?: Partial<MachineBehaviour>;
  pods?: Partial<PodBehaviour>;
}

const QUICK_POD: PodBehaviour = {
  startMs: 30,
  stopMs: 30,
  unmountMs: 30,
  recoverMs: 30,
  overwriteMs: 200,
  sweepMs: 300,
};

/** Runs a set of machines and their kubelets in this process. */
export class Simulator {
  readonly machines = new Map<string, Machine>();
  /** The argv of a command that reboots the machine whose name or address follows. */
  readonly rebootCommand: string[];
  /** The argv of a boot check, which takes a machine and a Unix time. */
  readonly bootCommand: string[];
  /** The argv of `hooks.update`. */
  readonly updateCommand: string[];
  readonly #repairCommand: string[];
  readonly #behaviours = new Map<string, Partial<PodBehaviour>>();
  /** By `namespace/app`: how pods behave, other than those that had these UIDs at the time. */
  readonly #newBehaviours = new Map<string, { older: Set<string>; behaviour: Partial<PodBehaviour> }>();
  readonly #pods: Informer<Pod>;
  readonly #stopped = new AbortController();
  readonly #around: Surroundings;

  constructor(
    parts: { api: Api; nodes: Informer<Node>; pods: Informer<Pod>; commands: Commands; onlooker: Onlooker },
    private readonly timings: Timings,
  ) {
    const { api, nodes, pods, commands, onlooker } = parts;
    this.#pods = pods;
    setMaxListeners(0, this.#stopped.signal);
    this.#around = {
      api,
      onlooker,
      stopped: this.#stopped.signal,
      behaviourOf: (pod) => this.#behaviourOf(pod),
    };
    this.rebootCommand = commands.define('reboot', (call) => this.#reach(call, (it) => it.command(call)));
    this.bootCommand = commands.define('boot-check', (call) => this.#reach(call, (it) => it.bootCheck(call)));
    this.updateCommand = commands.define('update', (call) => this.#reach(call, (it) => it.update(call)));
    this.#repairCommand = commands.define('repair', (call) => this.#reach(call, (it) => it.repair(call)));

    nodes.listen((now, before) =>
      this.machines.get((now ?? before)?.metadata.name ?? '')?.agent.nodeChanged(now),
    );
    pods.listen((now, before) => {
      const pod = now ?? before;
      if (pod?.spec.nodeName) this.machines.get(pod.spec.nodeName)?.agent.podChanged(pod.metadata.uid, now);
    });
  }

  /** The argv of a repair step. */
  repairCommand(step: RepairStep): string[] {
    return [...this.#repairCommand, ...argumentsOf(step)];
  }

  /** Starts a machine, whose kubelet registers its node. */
  async add(spec: NodeSpec, behaviour: Partial<MachineBehaviour> = {}): Promise<Machine> {
    const machine = this.#newMachine(spec, behaviour);
    await machine.register();
    return machine;
  }

  /** Starts the machine of a node that exists. */
  adopt({ metadata: { name, labels }, status: { addresses, nodeInfo } }: Node): void {
    const spec = { name, labels, address: addresses?.[0]?.address ?? '', kernel: nodeInfo?.kernelVersion };
    this.#newMachine(spec, {}).bootID = nodeInfo?.bootID ?? '';
  }

  /** Changes the behaviour of present and future pods that have `name` as their name or their `app` label. */
  setPods(namespace: string, name: string, behaviour: Partial<PodBehaviour>): void {
    const key = `${namespace}/${name}`;
    this.#behaviours.set(key, { ...this.#behaviours.get(key), ...behaviour });
    for (const machine of this.machines.values()) machine.agent.syncPods();
  }

  /** Changes only the pods that an app gets from now on. A later call replaces this one, for the same pods. */
  setNewPods(namespace: string, app: string, behaviour: Partial<PodBehaviour>): void {
    const key = `${namespace}/${app}`;
    const older = this.#newBehaviours.get(key)?.older ?? new Set(this.#pods.objects.keys());
    this.#newBehaviours.set(key, { older, behaviour });
    for (const machine of this.machines.values()) machine.agent.syncPods();
  }

  stop(): void {
    this.#stopped.abort();
    for (const machine of this.machines.values()) machine.agent.stop();
  }

  #newMachine(spec: NodeSpec, behaviour: Partial<MachineBehaviour>): Machine {
    const machine = new Machine(
      spec,
      { ...QUICK_MACHINE, ...this.timings.machines, ...behaviour },
      this.#around,
    );
    this.machines.set(spec.name, machine);
    return machine;
  }

  #behaviourOf(pod: Pod): PodBehaviour {
    const app = `${pod.metadata.namespace}/${pod.metadata.labels?.app}`;
    const ofNew = this.#newBehaviours.get(app);
    return {
      ...QUICK_POD,
      ...this.timings.pods,
      ...this.#behaviours.get(app),
      ...(ofNew && !ofNew.older.has(pod.metadata.uid) && ofNew.behaviour),
      ...this.#behaviours.get(podKey(pod)),
    };
  }

  #reach({ args }: Call, ask: (machine: Machine) => Reply | Promise<Reply>): Reply | Promise<Reply> {
    const machine =
      args.map((arg) => this.machines.get(arg)).find(Boolean) ??
      [...this.machines.values()].find(({ address }) => args.includes(address));
    return machine ? ask(machine) : { code: 255, stderr: `No machine is named in: ${args.join(' ')}\n` };
  }
}
