import { InvalidArgumentError } from 'commander';

/** Where to listen. With no host, on every interface. */
export interface ListenAddress {
  host: string | undefined;
  port: number;
}

/** Reads `HOST:PORT`, `[IPv6]:PORT` or `:PORT`. */
export function parseListenAddress(text: string): ListenAddress {
  const [, v6, name, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]*)):(\d{1,5})$/i.exec(text.trim()) ?? [];
  if (port === undefined || Number(port) > 65_535)
    throw new InvalidArgumentError(
      'It must be HOST:PORT, as in 127.0.0.1:9464, or :9464 for every interface.',
    );
  return { host: v6 ?? (name || undefined), port: Number(port) };
}
