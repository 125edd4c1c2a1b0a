import { randomUUID } from 'node:crypto';
import { inspect } from 'node:util';
import { positionRange, UUID } from './buckets.ts';
import type { Period } from './slots.ts';
import type { Selection, StoreSource } from './store-source.ts';
import { WorkflowError } from './workflow-errors.ts';

/** The part of a Prisma client that Daywheel calls, so that any version and any schema fit. */
export interface RawQueryClient {
  $queryRawUnsafe(query: string, ...values: unknown[]): PromiseLike<unknown>;
}

/** What the `Prisma.sql` template tag returns: SQL with `$1` placeholders, and their values. */
export interface SqlFragment {
  readonly text: string;
  readonly values: readonly unknown[];
}

/** Where the stores are. Names are PostgreSQL's own, after any `@@map` or `@map`, and are case-sensitive. */
export interface PrismaStoresOptions {
  /** The table or view that has a row for each store. */
  readonly table: string;
  /**
   * The key column: uuid, text, integer or bigint.
   * @default 'id'
   */
  readonly id?: string;
  /** @default - the connection's search path, usually `public` */
  readonly schema?: string;
  /**
   * Which rows count, as `Prisma.sql`. A function gets the period, so a backfill can ask who was a customer then.
   * @default - every row
   */
  readonly where?: SqlFragment | ((context: { readonly period: Period }) => SqlFragment);
}

/** A bucket's IDs as one text, how many they are, and whether any selected row has no ID. */
interface BucketRow {
  readonly joined: string | null;
  readonly count: number;
  readonly nameless: boolean;
}

/** SQLSTATE class 42 is a wrong name, wrong syntax or a missing privilege. Waiting mends none of them. */
const WRONG_QUERY = /Code: `42[0-9A-Z]{3}`/;

/** Selects each bucket inside PostgreSQL, so that only its IDs leave the database. */
export function prismaStores(client: RawQueryClient, options: PrismaStoresOptions): StoreSource {
  const { table, id = 'id', schema, where } = options;
  if (typeof client?.$queryRawUnsafe !== 'function') {
    refuse('the first argument must be the Prisma client itself, as in prismaStores(prisma, { table }).');
  }
  const relation = (schema === undefined ? '' : `${quote(schema, 'schema')}.`) + quote(table, 'table');
  const column = quote(id, 'id');

  const ask = async (text: string, values: readonly unknown[]): Promise<BucketRow> => {
    try {
      return ((await client.$queryRawUnsafe(text, ...values)) as [BucketRow])[0];
    } catch (error) {
      if (!(error instanceof Error && WRONG_QUERY.test(error.message))) throw error;
      return refuse(
        `PostgreSQL refused to select ${column} from ${relation}. Check table, id, schema and where: ` +
          `they take the database's own names (after @@map), and where needs "doubleQuotes" around mixed case. ` +
          error.message.slice(error.message.search(WRONG_QUERY)).trim(),
      );
    }
  };

  return {
    ordered: true,

    async select(selection: Selection): Promise<unknown[]> {
      const { text, values } = bucketQuery(relation, column, filterFor(where, selection.period), selection);
      // Text may hold any character, so a count tells whether an ID held the separator.
      for (const separator of ['\x1f', `\x1f${randomUUID()}`]) {
        const { joined, count, nameless } = await ask(text, [...values, separator]);
        const ids: unknown[] = joined?.split(separator) ?? [];
        if (ids.length === count) return nameless ? [null, ...ids] : ids;
      }
      return refuse(
        `the client's answer is not a list of IDs. Give the Prisma client itself, on PostgreSQL.`,
      );
    },

    index({ placement, period }: Selection): string | undefined {
      if (placement !== 'hash') return undefined;
      const { text, values } = filterFor(where, period);
      // With the filter in the index, PostgreSQL need not visit the table. An index can't hold a filter that varies.
      const fixed = where !== undefined && typeof where !== 'function' && values.length === 0;
      const partial = fixed && !/now\s*\(|current_|select|--/i.test(text) ? ` WHERE ${text.trim()}` : '';
      const name = quote(`${table.slice(0, 40)}_daywheel_idx`, 'table');
      // The ID's text spares PostgreSQL converting and sorting. It reads the index alone only if the column is there too.
      const keys = `(${position(column)}), (${exactText(column)})`;
      return `CREATE INDEX CONCURRENTLY ${name} ON ${relation} (${keys}) INCLUDE (${column})${partial};`;
    },
  };
}

/**
 * One statement reads the table once and sees one snapshot, where paging by key would scan it for each page
 * and could miss rows that move. The IDs come back as one text, which is far smaller than a row each.
 * The caller adds their separator as the last of the values.
 */
function bucketQuery(
  relation: string,
  column: string,
  filter: SqlFragment,
  selection: Selection,
): SqlFragment {
  const [first, second, separator] = [1, 2, 3].map((offset) => `$${filter.values.length + offset}`);
  // The line break ends any comment that the filter closes with.
  const rows = `FROM ${relation} WHERE (${filter.text}\n) AND`;
  const gather = (inBucket: string, order: string, nameless: string, bounds: number[]): SqlFragment => ({
    text:
      `SELECT string_agg(id, ${separator}::text) AS joined, count(id)::int AS count, ${nameless} AS nameless ` +
      `FROM (SELECT ${exactText(column)} AS id ${rows} ${inBucket} ORDER BY ${order}) AS bucket`,
    values: [...filter.values, ...bounds],
  });

  if (selection.placement === 'uuid-modulo') {
    const high = `('x' || substr(replace(${exactText(column)}, '-', ''), 1, 16))::bit(64)::bigint`;
    const isUuid = `pg_typeof(${column}) = 'uuid'::regtype AND ${column} IS NOT NULL OR ${exactText(column)} ~* '${UUID.source}'`;
    const inBucket = `CASE WHEN ${isUuid} THEN abs(${high} % ${first}::bigint) = ${second}::bigint ELSE true END`;
    return gather(inBucket, '1', 'count(id) < count(*)', [selection.buckets, selection.bucket]);
  }
  const { from, to } = positionRange(selection);
  const inBucket = `${position(column)} BETWEEN ${first}::bigint AND ${second}::bigint`;
  // In the index's order, which takes no sorting.
  return gather(inBucket, `${position(column)}, 1`, `EXISTS (SELECT ${rows} ${column} IS NULL)`, [
    from,
    to - 1,
  ]);
}

function position(column: string): string {
  return `('x' || substr(md5(${column}::text), 1, 8))::bit(32)::bigint`;
}

/** Ordered by its bytes, whatever the column's collation takes for equal. */
function exactText(column: string): string {
  return `${column}::text COLLATE "C"`;
}

function filterFor(where: PrismaStoresOptions['where'], period: Period): SqlFragment {
  if (where === undefined) return { text: 'true', values: [] };
  const filter = typeof where === 'function' ? where({ period }) : where;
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

function refuse(message: string): never {
  throw new WorkflowError('InvalidJob', `prismaStores: ${message}`);
}
