/** A full table is emptied, since rollouts leave entries behind. That only costs some sharing. */
const MOST_SHARED = 50_000;

/** A table that gives the value that it has for a key, and otherwise takes the one that `make` gives. */
export function sharedValues<T>(): (key: string, make: () => T) => T {
  const known = new Map<string, T>();
  return (key, make) => {
    let value = known.get(key);
    if (value !== undefined) return value;
    if (known.size >= MOST_SHARED) known.clear();
    known.set(key, (value = make()));
    return value;
  };
}

const texts = sharedValues<string>();

/** One copy of a text that many objects have, such as the name of a node. */
export const sharedText = (text: string): string => texts(text, () => text);
