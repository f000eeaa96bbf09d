/** Node's flags for a process that lives for seconds, and never earns back what the optimising compiler costs. */
export const SHORT_LIVED = ['--no-opt', '--min-semi-space-size=16'];
