/** Most groups are smaller than this. An array takes a third of a set's memory, but a large one is slow to search. */
const MOST_IN_ARRAY = 64;

/** Objects by the name of a group, each group in the order in which they were added. */
export class Groups<T> {
  private readonly groups = new Map<string, T[] | Set<T>>();

  add(group: string, item: T): void {
    const items = this.groups.get(group);
    if (!items) this.groups.set(group, [item]);
    else if (!Array.isArray(items)) items.add(item);
    else if (items.length >= MOST_IN_ARRAY) this.groups.set(group, new Set(items).add(item));
    else if (!items.includes(item)) items.push(item);
  }

  remove(group: string, item: T): void {
    const items = this.groups.get(group);
    if (!items) return;
    if (!Array.isArray(items)) items.delete(item);
    else if (items.includes(item)) items.splice(items.indexOf(item), 1);
    if ((Array.isArray(items) ? items.length : items.size) === 0) this.groups.delete(group);
  }

  /** Makes this, while it is empty, a copy of another. */
  copyFrom({ groups }: Groups<T>): void {
    for (const [name, items] of groups)
      this.groups.set(name, Array.isArray(items) ? items.slice() : new Set(items));
  }

  /** A copy, which the caller may change. */
  get(group: string): T[] {
    const items = this.groups.get(group);
    return Array.isArray(items) ? items.slice() : items ? [...items] : [];
  }
}
