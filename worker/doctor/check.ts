/** One finding of `doctor`. */
export interface Check {
  area: 'temporal' | 'cluster' | 'permission' | 'command' | 'environment';
  /** What was checked: an address, or the feature or setting that needs it. */
  subject: string;
  /** `warning` may be a mistake, and `skipped` could not be checked. Neither is a failure. */
  result: 'ok' | 'warning' | 'failed' | 'skipped';
  message: string;
}
