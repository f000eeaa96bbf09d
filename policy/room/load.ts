import { larger, type Resources } from '../cluster/resources.js';
import { ByLabels, ByTerm } from '../cluster/term-index.js';
import type { Shape } from './shape.js';

/** The pods that are yet to be placed. */
export class Load {
  readonly counts = new Map<Shape, number>();
  size = 0;
  /** The most that any of them requests of each resource. It stays the same object until that grows. */
  largest: Resources = {};
  /** How many shapes `relatedTo` has gone through. */
  visited = 0;
  /** These three keep every shape that has ever been added. */
  private readonly byLabels = new ByLabels<Shape>();
  private readonly byTerm = new ByTerm<Shape>();
  private readonly byPort = new Map<number, Shape[]>();

  constructor(shapes: readonly Shape[] = []) {
    this.add(shapes);
  }

  /** Takes a shape once for each pod. */
  add(shapes: readonly Shape[]): void {
    for (const shape of shapes) {
      const before = this.counts.get(shape) ?? 0;
      this.counts.set(shape, before + 1);
      if (before > 0) continue;
      this.largest = larger(this.largest, shape.demand.requests);
      if (!this.byLabels.all.has(shape)) this.file(shape);
    }
    this.size += shapes.length;
  }

  /** Answers a question with these pods added, and takes them out again. */
  with<T>(shapes: readonly Shape[], ask: () => T): T {
    const { largest, size } = this;
    this.add(shapes);
    const answer = ask();
    for (const shape of shapes) {
      const left = (this.counts.get(shape) ?? 0) - 1;
      if (left > 0) this.counts.set(shape, left);
      else this.counts.delete(shape);
    }
    Object.assign(this, { largest, size });
    return answer;
  }

  /** How many pods of `rival` there are, apart from the one of `shape` that is being asked about. */
  besides(shape: Shape, rival: Shape): number {
    return (this.counts.get(rival) ?? 0) - Number(rival === shape);
  }

  /** The shapes that may matter to one of the load, or it to them, by a rule about other pods or by a host port. */
  relatedTo(shape: Shape): Shape[] {
    const found = this.byTerm.maySelect(shape);
    for (const term of shape.terms)
      for (const other of this.byLabels.mayBeSelectedBy(term)) found.push(other);
    for (const { port } of shape.demand.ports)
      for (const other of this.byPort.get(port) ?? []) found.push(other);
    this.visited += found.length;
    return found.length === 0 ? found : [...new Set(found)].filter((other) => this.counts.has(other));
  }

  private file(shape: Shape): void {
    this.byLabels.add(shape);
    for (const term of shape.terms) this.byTerm.add(term, shape);
    for (const { port } of shape.demand.ports)
      if (!this.byPort.get(port)?.push(shape)) this.byPort.set(port, [shape]);
  }
}
