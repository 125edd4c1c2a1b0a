import * as v from 'valibot';
import type { Item } from './table.ts';

export const optionalNumber = v.optional(v.number());
export const optionalText = v.optional(v.string());
export const flag = v.optional(v.literal(true));

/** The type of what a schema reads. A field that only a type had would be lost on the way through the table. */
export type Stored<Schema extends v.GenericSchema> = Frozen<v.InferOutput<Schema>>;
type Frozen<Value> = { readonly [Field in keyof Value]: Frozen<Value[Field]> };

/** Reads an item by its schema. Deciding anything from a damaged one could repeat a success or lose a failure. */
export function checkItem<Schema extends v.GenericSchema>(schema: Schema, item: Item): v.InferOutput<Schema> {
  const result = v.safeParse(schema, item, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const where = `${JSON.stringify(item.pk.slice(0, 120))} / ${JSON.stringify(item.sk)}`;
  const error = new Error(
    `The ledger item ${where} is not as Daywheel writes it: ${v.getDotPath(issue)} should be ${issue.expected ?? 'different'}. ` +
      'If it was edited by hand, undo that or restore it from a backup.',
  );
  throw Object.assign(error, { name: 'DamagedLedgerItem' });
}

/** DynamoDB deletes expired items up to days late, so readers leave them out. */
export function isUnexpired({ ttl }: Item, now: number): boolean {
  return typeof ttl !== 'number' || ttl * 1000 > now;
}
