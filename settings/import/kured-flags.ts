import { InputError } from '../../policy/errors.js';
import type { Container } from './kured-manifest.js';

/** These take no separate value. */
const SWITCHES = ['force-reboot', 'alert-filter-match-only', 'alert-firing-only', 'annotate-nodes'];

/** kured's flags, from its arguments and `KURED_` variables. It remembers which have been asked for. */
export class KuredFlags {
  readonly #values = new Map<string, string[]>();
  readonly #taken = new Set<string>();

  /** What cannot be read from the manifest alone is added to `notes`. */
  constructor({ command, args, env, envFrom }: Container, notes: string[]) {
    if (/(^|\/)(ba)?sh$/.test(command[0] ?? '')) {
      throw new InputError(
        "kured is started by a shell. Copy its flags into the container's args, and import that.",
      );
    }
    const literals = new Map(
      env.filter(({ valueFrom }) => !valueFrom).map(({ name, value }) => [name, value ?? '']),
    );
    const add = (name: string, written: string | undefined): void => {
      const value = written?.replace(
        /\$\((\w+)\)/g,
        (all, variable: string) => literals.get(variable) ?? all,
      );
      const outside =
        value === undefined ||
        [...value.matchAll(/\$\((\w+)\)/g)].some(
          ([, variable]) => env.some(({ name }) => name === variable) || envFrom.length > 0,
        );
      if (!outside) this.#values.set(name, [...(this.#values.get(name) ?? []), value]);
      else if (name !== 'node-id')
        notes.push(`--${name}: its value is not in this file, so it was left out.`);
    };
    const words = [...command, ...args];
    for (let at = 0; at < words.length; at++) {
      const [, name, value] = /^--([\w-]+)(?:=([^]*))?$/.exec(words[at] ?? '') ?? [];
      if (name) add(name, value ?? (SWITCHES.includes(name) ? 'true' : words[++at]));
      else if (words[at]?.startsWith('-'))
        throw new InputError(`kured's argument ${at + 1} is not of the form --flag=value.`);
    }
    // kured reads the environment after its arguments, so a variable wins.
    for (const { name } of env.filter(({ name }) => name.startsWith('KURED_'))) {
      if (name === 'KURED_BLOCKING_POD_SELECTOR')
        notes.push(`${name}: kured ignores this variable, so it was left out.`);
      else add(name.slice('KURED_'.length).toLowerCase().replaceAll('_', '-'), literals.get(name));
    }
    if (envFrom.length > 0)
      notes.push('envFrom: any KURED_ variables that it sets are not in this file, and were left out.');
  }

  /** Every value of a flag that may be repeated. */
  all(name: string): string[] {
    this.#taken.add(name);
    return this.#values.get(name) ?? [];
  }

  /** The flag's last value, unless that is empty. */
  text(name: string): string | undefined {
    return this.all(name).at(-1) || undefined;
  }

  /** The items of a flag that takes a list with commas. */
  list(name: string): string[] {
    return this.all(name).flatMap((value) => value.split(',').filter((item) => item !== ''));
  }

  isOn(name: string): boolean {
    return /^(1|t|true)$/i.test(this.text(name) ?? '');
  }

  number(name: string): number | undefined {
    const text = this.text(name);
    if (text !== undefined && !/^[+-]?\d+$/.test(text))
      throw new InputError(`kured's --${name} must be a whole number.`);
    return text === undefined ? undefined : Number(text);
  }

  /** A duration's text, unless it is zero, which turns the feature off. */
  duration(name: string): string | undefined {
    const text = this.text(name);
    return text && /[1-9]|^[^0]/.test(text) ? text : undefined;
  }

  /** A command line, split into words as a shell would split it. */
  words(name: string): string[] | undefined {
    const line = this.text(name);
    const word = /(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\])+/g;
    if (line?.replace(word, '').trim())
      throw new InputError(`kured's --${name} has a quote that is not closed.`);
    const unquote = (_: string, single?: string, double?: string, escaped?: string): string =>
      single ?? double?.replace(/\\(.)/g, '$1') ?? escaped ?? '';
    return line?.match(word)?.map((text) => text.replace(/'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)/g, unquote));
  }

  /** The flags that are set to something and that nothing has asked for. */
  untaken(): string[] {
    const isSet = (values: string[]): boolean => !/^(|false|0[hms]?)$/.test(values.at(-1) ?? '');
    return [...this.#values]
      .filter(([name, values]) => !this.#taken.has(name) && isSet(values))
      .map(([name]) => name);
  }
}
