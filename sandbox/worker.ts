import { z } from 'zod';
import { readJson } from '../values/json.js';
import { Child, type ChildOptions, REBOOTQ } from './child.js';
import { until } from './until.js';

const logLine = z.looseObject({ msg: z.string().optional() });

interface WorkerOptions extends ChildOptions {
  args?: string[];
  bin?: string;
  nodeFlags?: string[];
}

/** The built `rebootq worker`, in a process of its own. */
export class Worker extends Child {
  constructor(settingsFile: string, { args = [], bin = REBOOTQ, nodeFlags = [], ...options }: WorkerOptions) {
    super([process.execPath, ...nodeFlags, bin, 'worker', '-c', settingsFile, ...args], options);
  }

  /** Its log so far. A line that is not JSON becomes a `msg`. */
  get logs(): z.infer<typeof logLine>[] {
    const lines = this.stderr.split('\n').slice(0, -1);
    return lines.map((line) => readJson(logLine, line) ?? { msg: line });
  }

  /** Waits until it says that it is ready. Throws, with its log, if it ends first. */
  async ready(timeoutMs = 120_000): Promise<this> {
    const isReady = (): boolean => this.logs.some(({ msg }) => msg === 'worker ready');
    await until('the worker is ready', () => isReady() || !this.running, {
      timeoutMs,
      intervalMs: 25,
    });
    if (!isReady()) throw new Error(`The worker ended before it was ready:\n${this.stderr}`);
    return this;
  }
}
