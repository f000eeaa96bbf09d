import type { V1ListMeta } from '@kubernetes/client-node';

type ListMetadata = V1ListMeta & { continue?: string };

/** What an API server writes between two items. It cannot be part of a string, where a quote has a backslash. */
const BETWEEN_ITEMS = Buffer.from('},{"metadata":');
const [OPENING, CLOSING] = [Buffer.from('{"items":['), Buffer.from(']}')];

/**
 * Hands over the items of a list as they arrive, and returns the list's metadata. It throws if the list is cut short.
 * A page of pods is 5 MB. Parsed whole, it outlives the young generation, and its garbage doubles the worker's memory.
 */
export async function readList<T>(
  body: AsyncIterable<Buffer>,
  take: (item: T) => void,
): Promise<ListMetadata> {
  interface List {
    items?: T[] | null;
    metadata?: ListMetadata;
  }
  const parse = (parts: Buffer[]): List => JSON.parse(Buffer.concat(parts).toString()) as List;
  let metadata: ListMetadata | undefined;
  const takeAll = (list: List): void => {
    metadata ??= list.metadata;
    for (const item of list.items ?? []) take(item);
  };

  let unread: Buffer[] = [];
  for await (const chunk of body) {
    const comma = chunk.lastIndexOf(BETWEEN_ITEMS) + 1;
    // Closed at that comma, the text is JSON only if the comma parts two items, and not two objects within one.
    const list = comma > 0 && unlessInvalid(() => parse([...unread, chunk.subarray(0, comma), CLOSING]));
    if (list) {
      takeAll(list);
      unread = [OPENING, chunk.subarray(comma + 1)];
    } else unread.push(chunk);
  }
  takeAll(parse(unread));
  if (!metadata) throw new Error('its reply is not a list');
  return metadata;
}

function unlessInvalid<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch {
    return undefined;
  }
}
