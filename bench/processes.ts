import { readdirSync, readFileSync } from 'node:fs';

/** Linux counts processor time in hundredths of a second. */
const TICK_MS = 10;

/** The processor time so far of this process's children, in milliseconds, by PID and by program name. */
export function childrenCpu(): Map<string, number> {
  const times = new Map<string, number>();
  for (const pid of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
    const [, name = '', rest = ''] = /\((.*)\) (.*)/.exec(readIfAlive(`/proc/${pid}/stat`)) ?? [];
    const fields = rest.split(' ').map(Number);
    if (fields[1] !== process.pid) continue;
    const ms = ((fields[11] ?? 0) + (fields[12] ?? 0)) * TICK_MS;
    times.set(pid, ms).set(name, (times.get(name) ?? 0) + ms);
  }
  return times;
}

/** The most memory that a process has had resident, in megabytes. */
export function peakRss(pid: number | undefined): number {
  return (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;
}

function readIfAlive(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
