/** The node that a command is run for. */
export interface Subject {
  node: string;
  /** As in the node's status, the best first. */
  addresses: readonly string[];
  reason: string;
  /** When the entry became `rebooting`, in Unix milliseconds. */
  since?: number;
}

const PLACEHOLDER = /\{(node|address|since)\}/g;

/** A kubelet writes its own addresses, and one that began with a dash would be an option to ssh. */
export const addressOf = ({ node, addresses }: Subject): string =>
  addresses.find((address) => /^[\w:][\w.:%-]*$/.test(address)) ?? node;

/** Fills in the placeholders. With none, appends the node's name and perhaps the time, as CKE does. */
export function commandLine(
  argv: readonly string[],
  subject: Subject,
  { appendSince = false } = {},
): string[] {
  const since = subject.since === undefined ? '' : String(Math.floor(subject.since / 1000));
  if (!argv.some((argument) => argument.search(PLACEHOLDER) >= 0)) {
    return [...argv, subject.node, ...(appendSince ? [since] : [])];
  }
  const values = { node: subject.node, address: addressOf(subject), since };
  return argv.map((argument) =>
    argument.replace(PLACEHOLDER, (_, name: keyof typeof values) => values[name]),
  );
}

const SECRET_NAME = /pass|secret|token|key|credential|auth|webhook/i;
const SECRET_FLAG = /^-(P|p|k|y|u|-?[\w-]*(pass|secret|token|key|credential|auth|user)[\w-]*)$/;
const MIN_SECRET = 6;

/**
 * Blanks, in what a command printed, whatever of its arguments and environment could be a secret.
 * That errs on the side of blanking, since the text goes to logs and workflow histories.
 */
export function redact(
  text: string,
  argv: readonly string[],
  env: Record<string, string | undefined>,
): string {
  const fromArguments = argv.slice(1).flatMap((argument, i) => {
    if (SECRET_FLAG.test(argv[i] ?? '')) return [argument];
    const value = argument.replace(/^(-\w|[^=]*=)/, '');
    const words = argument.split(/[\s'"=:@/]+|\{\w+\}/).filter((word) => !/^[a-z]*$/.test(word));
    return [argument, value, ...words].filter(({ length }) => length >= MIN_SECRET);
  });
  const fromEnv = Object.entries(env).flatMap(([name, value = '']) =>
    SECRET_NAME.test(name) && value.length > 3 ? value : [],
  );
  return [...fromArguments, ...fromEnv]
    .filter(Boolean)
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
}
