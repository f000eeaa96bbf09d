import type { Settings } from '../../settings/schema.js';
import type { Cluster } from '../cluster/cluster.js';

/** What every decision about a node looks at. */
export interface Scene {
  /** The queue's name. */
  queue: string;
  cluster: Cluster;
  settings: Settings;
  now: number;
}
