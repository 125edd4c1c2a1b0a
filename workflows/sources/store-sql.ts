import { positionOf, positionRange, UUID, type PlacedShare, type Placement } from '../schedule/buckets.ts';
import { isScheduleField, SCHEDULE_FIELDS, type ScheduleFields } from '../schedule/schedule-fields.ts';
import { MAX_LABEL_LENGTH, type StoreField, type StoreFields } from './store-entry.ts';
import type { StoreQuery } from './store-source.ts';

// The SQL behind prismaStores. Each statement reads the table in one snapshot, where paging by key would scan it for
// each page and could miss rows that move. Names are quoted before they get here, and every value is bound.

/** What the `Prisma.sql` template tag returns: SQL with `$1` placeholders, and their values. */
export interface SqlFragment {
  readonly text: string;
  readonly values: readonly unknown[];
}

/** What the `Prisma.sql` template tag also returns: the pieces of SQL, and the values that go between them. */
export interface SqlExpression {
  readonly strings: readonly string[];
  readonly values: readonly unknown[];
}

/** Where the stores are: quoted names, the filter on rows, and the expression for each field that the job reads. */
export interface StoreTable {
  readonly relation: string;
  readonly key: string;
  readonly filter: SqlFragment;
  readonly fields: ReadonlyMap<StoreField, SqlExpression>;
}

/** One schedule's values, and which of its stores a slot visits: all, or those that `rule` finds with the two numbers of `boundsOf`. */
type DueSchedule = ScheduleFields & { readonly rule: string; readonly a: number; readonly b: number };

/** Adds a value to a statement, and returns its placeholder. */
type Bind = (value: unknown) => string;

/**
 * The statement that selects the stores of a query, or undefined when no row can match.
 * @param ask Runs the statement that lists the stores' own schedules, if that is needed first.
 */
export async function statementFor(
  table: StoreTable,
  query: StoreQuery,
  placement: Placement,
  ask: (statement: SqlFragment) => Promise<ScheduleFields[]>,
): Promise<SqlFragment | undefined> {
  if (query.kind === 'share') return storesInShare(table, query.share, placement);
  if (query.kind === 'ids') return storesWithIds(table, query.ids);
  if (query.kind === 'label') {
    return table.fields.has('label') && isStorable(query.label)
      ? storesWithLabel(table, query.label)
      : undefined;
  }
  const fields = SCHEDULE_FIELDS.filter((field) => table.fields.has(field));
  if (fields.length === 0) {
    const share = query.shareOf({});
    return share && storesInShare(table, share, placement);
  }
  // TypeScript decides which schedules are due, so that the rule exists once and a bad zone cannot fail the SQL.
  const due = (await ask(distinctSchedules(table, fields))).flatMap((values) => {
    const share = query.shareOf(values);
    if (!share) return [];
    const [a, b] = boundsOf(share);
    return { ...values, a, b, rule: share.buckets === 1 ? 'all' : share.placement };
  });
  return due.length > 0 ? storesDue(table, fields, due, placement) : undefined;
}

/** A row for each distinct set of values in the schedule fields. */
function distinctSchedules(table: StoreTable, fields: StoreField[]): SqlFragment {
  const columns = fields.map((field) => `"${field}"`).join(', ');
  return statement(table, fields, (stores) => `SELECT ${columns} FROM ${stores} GROUP BY ${columns}`);
}

/** A row with a key that several stores have, if there is one. With a unique index on `id`, the table is not read. */
export function sharedKey(table: StoreTable): SqlFragment {
  return statement(table, [], (stores, bind) => {
    const uniqueIndex =
      'SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0] ' +
      `WHERE indrelid = to_regclass(${bind(table.relation)}::text) AND attname = 'id' ` +
      'AND indisunique AND indisvalid AND indnkeyatts = 1 AND indpred IS NULL';
    return (
      `SELECT key::text COLLATE "C" AS id FROM ${stores} WHERE key IS NOT NULL AND NOT EXISTS (${uniqueIndex}) ` +
      'GROUP BY 1 HAVING count(*) > 1 LIMIT 1'
    );
  });
}

/** The stores of one share, whatever their schedule. */
function storesInShare(table: StoreTable, share: PlacedShare, placement: Placement): SqlFragment {
  return selectRows(table, (select, bind) => {
    const [low, high] = boundsOf(share).map((bound) => `${bind(bound)}::bigint`);
    const test = share.placement === 'hash' ? inPositions(low!, high!) : inModulo(low!, high!);
    return withUnplaced(select, '', test, placement);
  });
}

/** The due share of each of several schedules. */
function storesDue(
  table: StoreTable,
  fields: StoreField[],
  due: DueSchedule[],
  placement: Placement,
): SqlFragment {
  return selectRows(table, (select, bind) => {
    const columns = `${fields.map((field) => `"${field}" text`).join(', ')}, rule text, a bigint, b bigint`;
    const join =
      `JOIN json_to_recordset(${bind(JSON.stringify(due))}::text::json) AS due (${columns}) ` +
      `ON ${fields.map((field) => `store."${field}" = due."${field}"`).join(' AND ')}`;
    // Inside a CASE, PostgreSQL cannot choose to search an index of positions once for each schedule, which is slower.
    const test =
      `CASE due.rule WHEN 'all' THEN true WHEN 'hash' THEN ${inPositions('due.a', 'due.b')} ` +
      `ELSE ${inModulo('due.a', 'due.b')} END`;
    return withUnplaced(select, join, test, placement);
  });
}

/** With the position in the test, the suggested index finds each store whatever the key's type. */
function storesWithIds(table: StoreTable, ids: readonly string[]): SqlFragment {
  const rows = ids.filter(isStorable).map((id) => ({ id, position: positionOf(id) }));
  return selectRows(
    table,
    (select, bind) =>
      `${select} WHERE (${positionSql('store.key')}, store.key::text) IN (SELECT wanted.position, wanted.id ` +
      `FROM json_to_recordset(${bind(JSON.stringify(rows))}::text::json) AS wanted (id text, position bigint))`,
  );
}

/** PostgreSQL's own `upper` knows only ASCII in some locales, so the statement is told how to raise these letters. */
function storesWithLabel(table: StoreTable, label: string): SqlFragment {
  // An accent may be stored as part of its letter, or after it.
  const forms = [...new Set([label, label.normalize('NFC'), label.normalize('NFD')])];
  const letters = [...new Set(forms.join('') + forms.join('').toLowerCase())].filter(
    (letter) => letter.toUpperCase() !== letter && letter.toUpperCase().length === letter.length,
  );
  return selectRows(table, (select, bind) => {
    const [from, to] = [bind(letters.join('')), bind(letters.join('').toUpperCase())];
    const raised = (text: string): string => `translate(${text}, ${from}::text, ${to}::text)`;
    const wanted = forms.map((form) => raised(`${bind(form)}::text`));
    return `${select} WHERE ${raised(labelText())} IN (${wanted.join(', ')})`;
  });
}

/** PostgreSQL's text can hold neither a zero byte nor half of a character, so no row has such a value. */
function isStorable(text: string): boolean {
  return !text.includes('\0') && text.isWellFormed();
}

/** The same number as `positionOf` gives. */
export function positionSql(key: string): string {
  return `('x' || substr(md5(${key}::text), 1, 8))::bit(32)::bigint`;
}

/** The two numbers that say which stores are in a share: its first and last position, or the modulus and the remainder. */
function boundsOf(share: PlacedShare): [number, number] {
  if (share.placement === 'uuid-modulo') return [share.buckets, share.bucket];
  const { from, to } = positionRange(share);
  return [from, to - 1];
}

function inPositions(first: string, last: string): string {
  return `${positionSql('store.key')} BETWEEN ${first} AND ${last}`;
}

const IS_UUID = `(pg_typeof(store.key) = 'uuid'::regtype OR store.key::text COLLATE "C" ~* '${UUID.source}')`;

function inModulo(buckets: string, bucket: string): string {
  const high = `('x' || substr(replace(store.key::text COLLATE "C", '-', ''), 1, 16))::bit(64)::bigint`;
  return `CASE WHEN ${IS_UUID} THEN abs(${high} % ${buckets}) = ${bucket} END`;
}

/** Adds some of the rows whose key has no bucket, so that they are reported. */
function withUnplaced(select: string, join: string, test: string, placement: Placement): string {
  const unplaced = placement === 'hash' ? 'store.key IS NULL' : `store.key IS NULL OR NOT ${IS_UUID}`;
  return `${select} ${join} WHERE ${test} UNION ALL (${select} WHERE ${unplaced} LIMIT 1000)`;
}

/** A row of a statement that selects stores: JSON for some of them, with a list of values for each. */
export interface StoreBatch {
  readonly stores: string;
}

const BATCHES = 64;

/**
 * A statement that gives the stores in a few batches, with every field as text. With a row for each store, or one
 * text for all, they would be in memory several times over on their way through Prisma.
 */
function selectRows(table: StoreTable, write: (select: string, bind: Bind) => string): SqlFragment {
  const fields = [...table.fields.keys()];
  const values = `json_build_array(${['store.key::text', ...fields.map(fieldText)].join(', ')})`;
  const batch = `hashtext(store.key::text COLLATE "C") & ${BATCHES - 1}`;
  return statement(table, fields, (stores, bind) => {
    const rows = write(`SELECT ${values} AS store, ${batch} AS batch FROM ${stores}`, bind);
    return `SELECT json_agg(store)::text AS stores FROM (${rows}) AS selected GROUP BY batch`;
  });
}

/** Gives the stores one at a time. It empties `batches` as it goes, so that their memory is freed. */
export function* readBatches(table: StoreTable, batches: StoreBatch[]): Iterable<StoreFields> {
  const names = ['id', ...table.fields.keys()];
  while (batches.length > 0) {
    for (const values of JSON.parse(batches.shift()!.stores) as unknown[][]) {
      const store: Record<string, unknown> = {};
      for (const [index, name] of names.entries()) store[name] = values[index];
      yield store;
    }
  }
}

function fieldText(field: StoreField): string {
  if (field === 'label') return labelText();
  // JSON has dates and times in ISO 8601 whatever the session's DateStyle, and gives a timestamptz its offset.
  if (field === 'activeFrom' || field === 'activeUntil') return `to_json(store."${field}") #>> '{}'`;
  return `store."${field}"`;
}

function labelText(): string {
  const trimmed = (text: string): string => `btrim(${text}, E' \\t\\r\\n')`;
  return trimmed(`left(${trimmed('store.label::text COLLATE "C"')}, ${MAX_LABEL_LENGTH})`);
}

/**
 * Gives `write` the selected rows as a subquery called `store`, so that the user's SQL sees only the user's table.
 * PostgreSQL merges the subquery into the statement, and so it still uses the table's indexes.
 */
function statement(
  { relation, key, filter, fields }: StoreTable,
  wanted: readonly StoreField[],
  write: (stores: string, bind: Bind) => string,
): SqlFragment {
  const values = [...filter.values];
  const bind: Bind = (value) => `$${values.push(value)}`;
  const columns = wanted.map((field) => {
    const { strings, values: own } = fields.get(field)!;
    // The line break ends any comment that the user's SQL closes with.
    const sql = `(${strings.reduce((text, piece, index) => text + bind(own[index - 1]) + piece)}\n)`;
    // Null and empty text both mean the job's value, and only the second can be joined on.
    const isSchedule = isScheduleField(field);
    // A date's own text follows the session's DateStyle. The inner coalesce gives a bare literal the type that JSON needs.
    const text = field === 'anchor' ? `to_json(coalesce(${sql})) #>> '{}'` : `${sql}::text`;
    return `, ${isSchedule ? `coalesce(${text}, '') COLLATE "C"` : sql} AS "${field}"`;
  });
  const stores = `(SELECT ${key} AS key${columns.join('')} FROM ${relation} WHERE (${filter.text}\n)) AS store`;
  return { text: write(stores, bind), values };
}
