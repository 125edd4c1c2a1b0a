// Node 20 has neither `Map.groupBy` nor `Array.fromAsync`.

/** The items by key. Keys and items keep their order. */
export function groupBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return groups;
}

export async function toArray<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export function sum<Item>(items: readonly Item[], count: (item: Item) => number | undefined): number {
  return items.reduce((total, item) => total + (count(item) ?? 0), 0);
}
