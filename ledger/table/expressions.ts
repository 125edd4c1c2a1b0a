import { INDEX } from './keys.ts';
import type { Item, Table } from './table.ts';

/** The clauses of an update that set each field which has a value. */
export function assignments(fields: object): string[] {
  return Object.entries(fields).flatMap(([name, value]) =>
    value === undefined ? [] : `#${name} = :${name}`,
  );
}

/** What one partition of the index lists from `first` to `last`. With `lastOnly`, so many from the end. */
export function indexRange(
  table: Table,
  ipk: string,
  first: string,
  last: string,
  lastOnly?: number,
): Promise<Item[]> {
  const bindings = { names: { ipk: INDEX.partitionKey, isk: INDEX.sortKey }, values: { ipk, first, last } };
  return table.query('#ipk = :ipk AND #isk BETWEEN :first AND :last', bindings, {
    index: INDEX.name,
    lastOnly,
  });
}
