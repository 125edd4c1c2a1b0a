// Node 20 has neither `Map.groupBy` nor `Array.fromAsync`.

/** The items by key. Keys and items keep their order. */
export function groupBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) remember(groups, keyOf(item), () => []).push(item);
  return groups;
}

export async function toArray<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** The total of the numbers, or of what `of` gives for each item. Undefined counts as 0. */
export function sum<Item>(
  items: readonly Item[],
  of: (item: Item) => number | undefined = (item) => item as number,
): number {
  return items.reduce((total, item) => total + (of(item) ?? 0), 0);
}

/** Gives the map's value for the key, which `make` supplies the first time. */
export function remember<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key)!;
}

export function* inBatches<Value>(values: Iterable<Value>, size: number): Generator<Value[]> {
  let batch: Value[] = [];
  for (const value of values) {
    if (batch.push(value) < size) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}
