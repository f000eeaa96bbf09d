/** A copy of the object with only these keys. */
export function pick<T, Key extends keyof T>(object: T, keys: readonly Key[]): Pick<T, Key> {
  const copy = {} as Pick<T, Key>;
  for (const key of keys) copy[key] = object[key];
  return copy;
}
