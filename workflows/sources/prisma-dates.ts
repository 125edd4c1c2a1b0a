import { types } from 'node:util';
import { DAY } from '../schedule/slots.ts';
import { schemaTextOf, type RawQueryClient } from './prisma-client.ts';
import type { Row } from './prisma-pages.ts';
import { isObject } from './store-id.ts';

// Prisma gives a date column, a time column and an instant all as a Date. Only its schema tells them apart.

/** A field's type, and its native type if it has one, as in `DateTime` and `Date`. */
type Models = Map<string, Map<string, { type: string; native: string | undefined }>>;

/**
 * Returns a function that writes a row's Date as text, where the Date alone would not say what it is.
 * A function of the row usually returns one of the row's own Dates, as in `row.closedOn ?? row.plan.endsAt`.
 * The very same object is then found in the row, and so is its column. A Date that the function made has none.
 */
export function dateWriter(client: RawQueryClient, model: string): (value: unknown, row: Row) => unknown {
  let models: Models | undefined;
  const textOf = (date: Date, row: unknown, name: string): string | undefined => {
    if (!isObject(row)) return undefined;
    for (const [field, { type, native }] of models!.get(name) ?? []) {
      if (type !== 'DateTime' && !models!.has(type)) continue;
      for (const value of [Reflect.get(row, field)].flat()) {
        const text = value === date ? write(date, native) : textOf(date, value, type);
        if (text) return text;
      }
    }
    return undefined;
  };
  return (value, row) => {
    if (!types.isDate(value)) return value;
    models ??= readModels(schemaTextOf(client));
    return textOf(value, row, model) ?? value;
  };
}

function write(date: Date, native: string | undefined): string | undefined {
  // Only at midnight UTC could an instant be taken for a date, and a Date is much quicker to read than text.
  if (native !== 'Date' && native !== 'Time' && date.getTime() % DAY !== 0) return undefined;
  const text: string | null = date.toJSON();
  // A year of more than four digits only ever means "never", and a `timetz` has lost its offset on the way.
  if (!text || !/^\d{4}-/.test(text) || native === 'Timetz') return undefined;
  if (native === 'Date') return text.slice(0, 10);
  return native === 'Time' ? text.slice(11, 19) : text;
}

function readModels(schema: string): Models {
  const blocks = schema.replace(/"(?:[^"\\\n]|\\.)*"|\/\/.*/g, '').matchAll(/(\S+)\s+(\S+)\s*\{([^}]*)\}/g);
  const models: Models = new Map();
  for (const [, kind, name = '', body = ''] of blocks) {
    if (kind !== 'model' && kind !== 'view' && kind !== 'type') continue;
    const lines = [...body.matchAll(/^[ \t]*([^\s@]+)[ \t]+([^\s?[]+)(.*)/gm)];
    const nativeIn = (attributes: string): string | undefined => /@\w+\.(\w+)/.exec(attributes)?.[1];
    models.set(
      name,
      new Map(lines.map(([, field = '', type = '', rest = '']) => [field, { type, native: nativeIn(rest) }])),
    );
  }
  return models;
}
