import picocolors from 'picocolors';

export type Colors = ReturnType<typeof picocolors.createColors>;

/** What output may assume of the place where it goes. */
export interface Screen {
  colors: Colors;
  /** Whether it may be coloured and redrawn. */
  live: boolean;
  /** Infinite for a pipe or a file, where nothing is cut or wrapped. */
  width: number;
  height: number;
}

type Stream = Partial<Pick<NodeJS.WriteStream, 'isTTY' | 'columns' | 'rows'>>;

/** The screen behind a stream, at its present size. */
export function screenOf({ isTTY = false, columns, rows }: Stream, env = process.env): Screen {
  const live = isTTY && !env.NO_COLOR && env.TERM !== 'dumb';
  return {
    colors: picocolors.createColors(live),
    live,
    width: isTTY ? columns || 80 : Infinity,
    height: isTTY ? rows || 24 : Infinity,
  };
}

function write(stream: NodeJS.WriteStream, lines: readonly string[]): void {
  if (lines.length > 0) stream.write(`${lines.join('\n')}\n`);
}

/** Prints data, which goes to stdout. */
export const print = (lines: readonly string[]): void => write(process.stdout, lines);

/** Prints anything else, which goes to stderr. */
export const tell = (lines: readonly string[]): void => write(process.stderr, lines);

/** JSON in which no character can steer a terminal. `JSON.stringify` escapes only the ASCII ones. */
export const safeJson = (data: unknown, indent = 2): string =>
  JSON.stringify(data, null, indent).replace(
    /[\x7f-\x9f\p{Bidi_Control}]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
