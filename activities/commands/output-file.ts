import { randomUUID } from 'node:crypto';
import { closeSync, fstatSync, ftruncateSync, openSync, readSync, unlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const KEPT = 16 * 1024;
const MAX_ON_DISK = 1024 * 1024;

/**
 * A nameless file for a command's output. A pipe would not do: if the worker died, the command would be
 * killed by its next write, perhaps half-way through a reboot.
 */
export class OutputFile {
  readonly fd: number;
  private overflow = '';

  constructor() {
    const path = join(tmpdir(), `rebootq-${randomUUID()}`);
    this.fd = openSync(path, 'ax+', 0o600);
    unlinkSync(path);
  }

  /** Keeps a command that never stops printing from filling the disk. */
  trim(): void {
    if (fstatSync(this.fd).size <= MAX_ON_DISK) return;
    this.overflow = this.tail();
    ftruncateSync(this.fd);
  }

  /** Returns the end of what was written. */
  close(): string {
    const text = (this.overflow + this.tail()).slice(-KEPT);
    closeSync(this.fd);
    return text;
  }

  private tail(): string {
    const { size } = fstatSync(this.fd);
    const buffer = Buffer.alloc(Math.min(size, KEPT));
    return buffer.toString('utf8', 0, readSync(this.fd, buffer, 0, buffer.length, size - buffer.length));
  }
}
