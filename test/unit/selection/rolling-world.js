// A roll-out in memory: the queue's own selection, with stand-ins for the controllers, the scheduler and the machines.
import { nodesOf, placements } from '../../../dist/bench/shapes.js';
import { forecast } from '../../../dist/policy/forecast/forecast.js';
import { cordonPatch } from '../../../dist/policy/marks/patches.js';
import { World } from './world.js';

const ZONE = 'topology.kubernetes.io/zone';
/** What the queue's own steps take, in milliseconds. */
const STEPS = { decide: 150, cordon: 350, command: 250, release: 100 };

export class RollingWorld extends World {
  moves = 0;
  #events = [];
  #deciding = false;
  #apps = new Map();

  /** `apps` are the sizes of the shape's apps. The seed gives their first nodes, and breaks the scheduler's ties. */
  constructor(shape, apps, seed, settings) {
    const nodes = Object.entries(nodesOf(shape)).map(([name, { zone }]) => [
      name,
      { labels: { [ZONE]: zone }, allocatable: { cpu: String(shape.podsFit ?? 32), pods: '110' } },
    ]);
    super(Object.fromEntries(nodes), { limits: { maxConcurrent: shape.slots }, ...settings });
    Object.assign(this, { shape, seed });
    placements(shape, apps, seed).forEach((on, index) => {
      this.#apps.set(`app${index}`, on.length);
      for (const node of on) this.#pod(`app${index}`, node, true);
    });
  }

  /** Queues every node, and returns the seconds that `plan` then gives and the seconds that the roll-out takes. */
  roll() {
    const began = this.now;
    this.add([...this.cluster.nodes.keys()]);
    const rounds = forecast(this.input, this.queue.meta, this.input.open, []);
    let round = rounds.next();
    while (!round.done) round = rounds.next();
    for (this.#changed(); this.queue.open.size > 0;) {
      const { at, act } = this.#events.sort((a, b) => a.at - b.at).shift();
      this.now = Math.max(this.now, at);
      act();
    }
    return { planned: round.value.estimatedSeconds, took: (this.now - began) / 1000 };
  }

  #after(ms, act) {
    this.#events.push({ at: this.now + ms, act: () => (act(), this.#changed()) });
  }

  #changed() {
    if (this.#deciding) return;
    this.#deciding = true;
    const decide = () => {
      this.#deciding = false;
      for (const node of this.start()) this.#after(STEPS.cordon, () => this.#drain(node));
    };
    this.#events.push({ at: this.now + STEPS.decide, act: decide });
  }

  #cordon(name, unschedulable) {
    const node = this.cluster.nodes.get(name);
    const { annotations } = unschedulable ? cordonPatch(node, 'q', this.entry(name), 1) : { annotations: {} };
    this.cluster.nodes.set(name, { ...node, annotations, unschedulable });
  }

  #drain(node) {
    this.#cordon(node, true);
    const evicting = new Set();
    const look = () => {
      const pods = this.cluster.podsOn(node);
      if (pods.length === 0) return this.#after(STEPS.command, () => this.#reboot(node));
      for (const pod of pods) {
        const { allowed = 1 } = this.cluster.budgets.get(`shop/${pod.labels.app}`) ?? {};
        if (evicting.has(pod.uid) || (pod.ready && allowed === 0)) continue;
        evicting.add(pod.uid);
        this.#move(pod);
      }
      this.#events.push({ at: this.now + 50, act: look });
    };
    look();
  }

  /** An app of one pod has a surge, and a StatefulSet makes its new pod once the old one has gone. */
  #move(pod) {
    const { app } = pod.labels;
    const { startMs, stopMs, apps } = this.shape;
    this.moves++;
    this.#after(this.#apps.get(app) === 1 ? startMs : 0, () => {
      this.#set({ ...pod, terminatingSince: this.now });
      this.#after(stopMs, () => this.cluster.removePod(pod.key));
    });
    this.#after(apps.kind === 'statefulSet' ? stopMs + 50 : 50, () => this.#schedule(app));
  }

  #reboot(node) {
    this.runCommand(node);
    this.#after(this.shape.bootMs + STEPS.release, () => {
      this.#cordon(node, false);
      this.finish(node);
    });
  }

  /** A steering taint counts for most, then an app's spread, then how empty the node is. */
  #schedule(app) {
    const { cluster, shape } = this;
    const others = [...cluster.pods.values()].filter(
      (pod) => pod.labels.app === app && !pod.terminatingSince,
    );
    const zones = others.map(({ node }) => cluster.nodes.get(node).labels[ZONE]);
    const [best] = [...cluster.nodes.values()]
      .filter(
        ({ name, unschedulable }) => !unschedulable && cluster.podsOn(name).length < (shape.podsFit ?? 32),
      )
      .filter(({ labels }) => shape.apps.kind !== 'statefulSet' || !zones.includes(labels[ZONE]))
      .map(({ name }) => {
        this.seed = (this.seed * 48_271) % 2_147_483_647;
        const beside = others.some(({ node }) => node === name);
        const cost = 1000 * this.queue.open.has(name) + 10 * beside + cluster.podsOn(name).length;
        return { name, cost: cost + this.seed / 2_147_483_647 };
      })
      .sort((a, b) => a.cost - b.cost);
    if (!best) return this.#after(500, () => this.#schedule(app));
    const pod = this.#pod(app, best.name, false);
    this.#after(shape.startMs, () => {
      const now = cluster.pods.get(pod.key);
      if (now && !now.terminatingSince) this.#set({ ...now, ready: true, phase: 'Running' });
    });
  }

  #pod(app, node, ready) {
    const isStateful = this.shape.apps.kind === 'statefulSet';
    const apart = [{ topologyKey: ZONE, labelSelector: { matchLabels: { app } } }];
    const pod = this.pod(app, node, {
      kind: isStateful ? 'StatefulSet' : 'ReplicaSet',
      ready,
      readyAfter: this.shape.startMs,
      phase: ready ? 'Running' : 'Pending',
      spec: {
        containers: [{ name: 'main', resources: { requests: { cpu: '1' } } }],
        affinity: isStateful
          ? { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } }
          : {},
      },
    });
    return this.#set(pod);
  }

  #set(pod) {
    const { app } = pod.labels;
    const expected = this.#apps.get(app);
    this.cluster.setPod(pod);
    const healthy = this.cluster.podsOf(pod.app).filter((it) => it.ready && !it.terminatingSince).length;
    if (expected > 1) this.budget(app, { expected, healthy, allowed: Number(healthy >= expected) });
    return pod;
  }
}
