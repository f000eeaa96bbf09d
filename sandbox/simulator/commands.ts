import { once } from 'node:events';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';

/** One run of a command. */
export interface Call {
  at: number;
  args: string[];
  env: Record<string, string>;
  pid: number;
  /** `killed` if the process ended before it had written its output. */
  state: 'running' | 'finished' | 'killed';
}

/** What a command prints, and its exit code (default 0). */
export interface Reply {
  code?: number;
  stdout?: string;
  stderr?: string;
}

/** Decides the outcome of a call. The command runs until this returns. */
export type Handler = (call: Call) => Reply | void | Promise<Reply | void>;

// Bash starts in a twentieth of Node's time, and can open a socket by itself.
const script = (port: number, key: string): string => `
exec 3<>/dev/tcp/127.0.0.1/${port} || exit 255
fields=(${key} $$ $# "$@")
for name in $(compgen -e); do fields+=("$name=\${!name}"); done
printf '%s\\0' "\${#fields[@]}" "\${fields[@]}" >&3
for part in code out err; do IFS= read -r -d '' "$part" <&3 || exit 255; done
printf %s "$out"
printf %s "$err" >&2
printf end >&3
exit "$code"
`;

/** Makes real commands whose runs are answered by functions in this process. */
export class Commands {
  readonly #handlers = new Map<string, Handler>();
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer({ noDelay: true }, (socket) => this.#serve(socket));

  constructor(readonly directory: string) {}

  async start(): Promise<void> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
  }

  /** Returns the argv of a new command. `name` is for whoever reads a log. */
  define(name: string, handler: Handler): string[] {
    const key = randomBytes(8).toString('hex');
    const path = join(this.directory, `${name}-${this.#handlers.size}.sh`);
    this.#handlers.set(key, handler);
    writeFileSync(path, script((this.#server.address() as AddressInfo).port, key), { mode: 0o600 });
    return ['bash', path];
  }

  /** Commands that still run lose their connection, and exit. */
  stop(): void {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  #serve(socket: Socket): void {
    let received = '';
    let call: Call | undefined;
    this.#sockets.add(socket.setEncoding('utf8'));
    socket.on('error', () => socket.destroy());
    socket.on('close', () => {
      this.#sockets.delete(socket);
      if (call?.state === 'running') call.state = 'killed';
    });
    socket.on('data', (chunk: string) => {
      if (call) return void (call.state = 'finished');
      const [count, ...fields] = (received += chunk).split('\0').slice(0, -1);
      if (fields.length !== Number(count)) return;
      const handler = this.#handlers.get(fields[0] ?? '');
      if (!handler) return void socket.destroy();
      call = parse(fields);
      void answer(handler, call, socket);
    });
  }
}

function parse([, pid, argCount, ...rest]: string[]): Call {
  const variables = rest.splice(Number(argCount)).map((pair) => pair.split(/=(.*)/s, 2));
  const env = Object.fromEntries(variables) as Call['env'];
  return { at: Date.now(), args: rest, env, pid: Number(pid), state: 'running' };
}

async function answer(handler: Handler, call: Call, socket: Socket): Promise<void> {
  const { code = 0, stdout = '', stderr = '' } = (await handler(call)) ?? {};
  socket.write(`${code}\0${stdout}\0${stderr}\0`);
}
