/** One finding of `doctor`. */
export interface Check {
  area: 'temporal' | 'cluster' | 'permission' | 'command' | 'environment';
  /** What was checked: an address, or the feature or setting that needs it. */
  subject: string;
  /** `skipped` could not be checked, which is no failure. */
  result: 'ok' | 'failed' | 'skipped';
  message: string;
}
