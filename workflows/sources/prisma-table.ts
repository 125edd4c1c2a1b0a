import { inspect, types } from 'node:util';
import type { Placement } from '../schedule/buckets.ts';
import { isScheduleField } from '../schedule/schedule-fields.ts';
import type { Period } from '../schedule/slots.ts';
import { adapterOf, providerOf, type RawQueryClient } from './prisma-client.ts';
import { causeOf, checkOptions, isWrongQuery, refuse, refuseSharedId } from './prisma-errors.ts';
import { checkRowSecurity } from './row-security.ts';
import { STORE_FIELDS, type StoreField } from './store-entry.ts';
import type { StoreQuery, StoreSource } from './store-source.ts';
import {
  positionSql,
  readBatches,
  sharedKey,
  statementFor,
  type SqlExpression,
  type SqlFragment,
  type StoreBatch,
} from './store-sql.ts';

/** A column's name, or an expression on the row as `Prisma.sql`. */
export type Column = string | SqlExpression;

/** Where the stores are. Names are PostgreSQL's own, after any `@@map` or `@map`, and are case-sensitive. */
export interface PrismaStoresOptions {
  /** The table or view that has a row for each store. */
  readonly table: string;
  /**
   * The key column: uuid, text, integer or bigint. For a compound key, an expression that joins its columns.
   * @default 'id', which must then be unique
   */
  readonly id?: Column;
  /** @default - the connection's search path, usually `public` */
  readonly schema?: string;
  /**
   * Which rows count, as `Prisma.sql`. A function gets the period, so a backfill can ask who was a customer then.
   * @default - every row
   */
  readonly where?: SqlFragment | ((context: { readonly period: Period }) => SqlFragment);
  /**
   * A name that people know the store by, such as its domain. It works wherever the ID does.
   * @default - none
   */
  readonly label?: Column;
  /**
   * The store's IANA time zone. In this and the next six, null takes the job's value.
   * @default - the job's
   */
  readonly timeZone?: Column;
  /**
   * `hour`, `day`, `week`, `month`, `quarter` or `year`, or a count such as `2 weeks`, as text or an `interval`.
   * @default - the job's
   */
  readonly every?: Column;
  /**
   * A date on which one of the store's periods starts. A `timestamp` stands for its date in the store's zone.
   * @default - the job's
   */
  readonly anchor?: Column;
  /**
   * The local days on which a daily or hourly store runs: `weekdays`, or names in an array or with commas.
   * @default - the job's
   */
  readonly onlyOn?: Column;
  /**
   * The day of a weekly store: a name such as `monday`, or 1 for Monday to 7.
   * @default - the job's
   */
  readonly dayOfWeek?: Column;
  /**
   * The day of a monthly store, from 1 to 31.
   * @default - the job's
   */
  readonly dayOfMonth?: Column;
  /**
   * A local time, as a `time` or as text, or a span such as `22:00-04:00`.
   * @default - the job's
   */
  readonly at?: Column;
  /**
   * When the store began to owe periods. A `timestamp` is read as UTC, and a `date` as a day in the store's zone.
   * @default - none, which `periods: 'each'` does not allow
   */
  readonly activeFrom?: Column;
  /**
   * When the store stops owing, or null while it is open. That instant is not included, but a `date` includes all of its day.
   * @default - none
   */
  readonly activeUntil?: Column;
}

const SCHEMA_OF_TABLE = `SELECT nspname::text AS schema FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
  WHERE pg_class.oid = to_regclass($1::text)`;

/** Selects each slot's stores inside PostgreSQL, so that only those leave the database. */
export function tableStores(client: RawQueryClient, options: PrismaStoresOptions): StoreSource {
  const { table, id = 'id', schema, where } = options;
  const provider = providerOf(client) ?? 'postgresql';
  if (provider !== 'postgresql' && provider !== 'cockroachdb') {
    refuse(
      `the form with table needs PostgreSQL, and this client is for ${provider}. ` +
        'Give a model instead, as in prismaStores(prisma.shop, { where: { active: true } }).',
    );
  }
  checkOptions(options, ['table', 'id', 'schema', 'where', ...STORE_FIELDS]);
  const relation = (schema === undefined ? '' : `${quote(schema, 'schema')}.`) + quote(table, 'table');
  const key = keyOf(id);
  const fields = fieldsOf(options);
  const scheduleField = [...fields.keys()].find(isScheduleField);
  if (scheduleField && typeof where === 'function') {
    refuse(
      `where is a function of the period, but with ${scheduleField} each store has a period of its own. ` +
        'Give where as plain Prisma.sql.',
    );
  }

  const adapter = adapterOf(client);
  const ask = async <Row>({ text, values }: SqlFragment): Promise<Row[]> => {
    const rows = await client.$queryRawUnsafe(text, ...(adapter ? values.map(withOffset) : values));
    if (Array.isArray(rows)) return rows;
    return refuse("the client's answer is not a list of rows. Give the Prisma client itself, on PostgreSQL.");
  };

  /** Raw SQL ignores the adapter's schema, so it could find a table of the same name in another. */
  const checkSchema = async (expected: string): Promise<void> => {
    const [found] = await ask<{ schema: string }>({ text: SCHEMA_OF_TABLE, values: [relation] });
    if (found?.schema === expected) return;
    refuse(
      `the adapter's schema is ${inspect(expected)}, but SQL finds ${relation} ` +
        `${found ? `in ${inspect(found.schema)}` : 'nowhere'}. Say which is meant, as in schema: ${inspect(expected)}.`,
    );
  };

  return {
    readsPeriod: typeof where === 'function',

    async query(query: StoreQuery, period: Period, placement: Placement): Promise<Iterable<unknown>> {
      const stores = { relation, key, fields, filter: filterFor(where, period) };
      try {
        if (schema === undefined && adapter?.schema) await checkSchema(adapter.schema);
        if (options.id === undefined && (query.kind === 'due' || query.kind === 'share')) {
          const [shared] = await ask<{ id: string }>(sharedKey(stores));
          if (shared) refuseSharedId(relation, shared.id, `Prisma.sql\`"orgId" || '/' || id\``);
        }
        const statement = await statementFor(stores, query, placement, ask);
        const batches = statement ? await ask<StoreBatch>(statement) : [];
        if (batches.length > 0) return readBatches(stores, batches);
        if (provider === 'postgresql') {
          await checkRowSecurity(client, () =>
            client.$queryRawUnsafe(`SELECT true AS found FROM ${relation} LIMIT 1`),
          );
        }
        return [];
      } catch (error) {
        if (!isWrongQuery(error)) throw error;
        return refuse(
          `PostgreSQL refused to select ${key} from ${relation}. Check ${Object.keys(options).join(', ')}: ` +
            `they take the database's own names (after @@map), and Prisma.sql needs "doubleQuotes" around mixed case. ` +
            causeOf(error),
        );
      }
    },

    index(placement: Placement): string | undefined {
      // With schedules of their own, a slot's stores are at all positions, and an index of those does not help.
      if (placement !== 'hash' || scheduleField) return undefined;
      const name = quote(`${table.slice(0, 40)}_daywheel_idx`, 'table');
      // An index can include only columns.
      const include = typeof id === 'string' ? ` INCLUDE (${key})` : '';
      return `CREATE INDEX CONCURRENTLY ${name} ON ${relation} ((${positionSql(key)}))${include}${indexFilter(where)};`;
    },
  };
}

/** An adapter sends a Date with no offset, which PostgreSQL would read in the session's zone. */
function withOffset(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withOffset);
  return types.isDate(value) ? value.toJSON() : value;
}

/** With the filter in the index, PostgreSQL need not visit the table. An index cannot hold a filter that varies. */
function indexFilter(where: PrismaStoresOptions['where']): string {
  if (where === undefined || typeof where === 'function') return '';
  const { text, values } = checkFilter(where);
  return values.length === 0 && !/now\s*\(|current_|select|--/i.test(text) ? ` WHERE ${text}` : '';
}

/** An ID that changed with a bound value would make a new store of every row, and no index could hold it. */
function keyOf(id: Column): string {
  if (!isExpression(id)) return quote(id, 'id');
  if (id.values.length > 0) {
    refuse('id has a value in ${}. Write constants into its SQL, as in "orgId" || \'/\' || id.');
  }
  const sql = id.strings.join('');
  // The line break ends any comment that the user's SQL closes with.
  return `(${sql}${sql.includes('--') ? '\n' : ''})`;
}

function isExpression(column: Column): column is SqlExpression {
  return typeof column === 'object' && Array.isArray(column?.strings) && Array.isArray(column.values);
}

function fieldsOf(options: PrismaStoresOptions): Map<StoreField, SqlExpression> {
  const fields = new Map<StoreField, SqlExpression>();
  for (const field of STORE_FIELDS) {
    const column = options[field];
    if (column === undefined) continue;
    if (typeof column === 'string') fields.set(field, { strings: [quote(column, field)], values: [] });
    else if (isExpression(column)) fields.set(field, column);
    else {
      refuse(
        `${field} is ${inspect(column)}. Give a column's name, or an expression with the Prisma.sql tag. ` +
          'A schedule that all stores share belongs on StoreJob.',
      );
    }
  }
  return fields;
}

function filterFor(where: PrismaStoresOptions['where'], period: Period): SqlFragment {
  if (where === undefined) return { text: 'true', values: [] };
  return checkFilter(typeof where === 'function' ? where({ period }) : where);
}

function checkFilter(filter: SqlFragment): SqlFragment {
  if (typeof filter?.text !== 'string' || !Array.isArray(filter.values)) {
    refuse(
      `where is ${inspect(filter)}. Write it with the Prisma.sql tag, as in Prisma.sql\`active AND plan = \${plan}\`.`,
    );
  }
  return { text: filter.text.trim() || 'true', values: filter.values };
}

function quote(name: string, option: string): string {
  if (typeof name !== 'string' || name === '' || name.includes('\0')) {
    refuse(`${option} is ${inspect(name)}. Give its name in PostgreSQL, without quotes.`);
  }
  return `"${name.replaceAll('"', '""')}"`;
}
