import { inspect } from 'node:util';
import { isScheduleField, SCHEDULE_FIELDS } from '../schedule/schedule-fields.ts';
import type { Period } from '../schedule/slots.ts';
import { redact } from '../secrets/redact.ts';
import { providerOf } from './prisma-client.ts';
import { dateWriter } from './prisma-dates.ts';
import {
  causeOf,
  checkOptions,
  isWrongQuery,
  isWrongValue,
  refuse,
  refuseSharedId,
} from './prisma-errors.ts';
import type { PrismaModel } from './prisma-model-options.ts';
import {
  findManyInUtc,
  KEY_TYPES,
  pagesOf,
  type FindRows,
  type ModelMembers,
  type Row,
} from './prisma-pages.ts';
import { checkRowSecurity } from './row-security.ts';
import { PROBLEM, STORE_FIELDS, type StoreFields } from './store-entry.ts';
import { isObject } from './store-id.ts';
import type { StoreQuery, StoreSource } from './store-source.ts';

const FIELDS = ['id', ...STORE_FIELDS] as const;

type Field = (typeof FIELDS)[number];

/** The options as they arrive, since JavaScript callers have no compiler to check them. */
type Options = { readonly [Option in Field | 'where' | 'include']?: unknown };

/** From this many stores on, reading all of them for each slot takes about a second or more. */
const SQL_FORM_PAYS_FROM = 100_000;

/** Every database that Prisma supports takes a list of this length in one statement. */
const MAX_LISTED_IDS = 500;

/** Reads the stores from a model a page at a time. Daywheel keeps only those that it asked for. */
export function modelStores(prismaModel: PrismaModel, options: Options): StoreSource {
  const model = prismaModel as unknown as ModelMembers;
  checkOptions(options, ['where', 'include', ...FIELDS]);
  const { where, include, id = 'id' } = options;
  const given = FIELDS.map((field) => [field, field === 'id' ? id : options[field]] as const).filter(
    ([, source]) => source !== undefined,
  );
  const readers = given.map(([field, source]) => [field, readerOf(model, field, source)] as const);
  // Only a function needs the whole row, which may be wide and hold tokens.
  const shape = given.some(([, source]) => typeof source === 'function')
    ? include !== undefined && { include }
    : { select: Object.fromEntries(given.map(([, name]) => [name, true])) };

  const readsPeriod = typeof where === 'function' && where.length > 0;
  const scheduleField = SCHEDULE_FIELDS.find((field) => options[field] !== undefined);
  if (readsPeriod && scheduleField) {
    refuse(
      `where is a function of the period, but with ${scheduleField} each store has a period of its own. ` +
        'Give where as an object, or as a function with no parameter.',
    );
  }
  const isPostgres = !isMock(model) && providerOf(model.$parent) === 'postgresql';

  async function* pages(query: StoreQuery, filter: Row): AsyncIterable<Row[]> {
    if (isMock(model)) return yield await rowsOfMock(model, { ...shape, where: filter });
    const key = typeof id === 'string' ? id : anyKeyOf(model);
    const findMany = await findManyInUtc(model);
    // Extensions of the client may look for a field at the top of where, so the user's filter stays there.
    const find: FindRows = (conditions, args) =>
      findMany({ ...shape, ...args, where: { ...filter, AND: [filter.AND ?? [], conditions].flat() } });
    const listed = query.kind === 'ids' && key === id && (await rowsWithIds(model, key, query.ids, find));
    let isEmpty = true;
    for await (const page of listed || pagesOf(model, key, find)) {
      isEmpty &&= page.length === 0;
      yield page;
    }
    if (isEmpty && isPostgres) {
      await checkRowSecurity(model.$parent, () => model.findMany({ select: { [key]: true }, take: 1 }));
    }
  }

  async function* read(query: StoreQuery, period: Period): AsyncIterable<StoreFields> {
    if (query.kind === 'label' && options.label === undefined) return;
    const filter = await filterFor(where, readsPeriod ? { period } : undefined);
    try {
      for await (const page of pages(query, filter)) {
        if (options.id === undefined) checkUnique(model, page);
        for (const row of page) yield entryOf(row, readers);
      }
    } catch (error) {
      if (!isWrongQuery(error)) throw error;
      refuse(
        `the model ${model.$name} could not be read. Check where, the database's URL, its migrations and ` +
          `the role's privileges. ${causeOf(error)}`,
      );
    }
  }

  return {
    readsPeriod,
    query: async (query, period) => read(query, period),
    advice: (stores) =>
      isPostgres && stores >= SQL_FORM_PAYS_FROM
        ? `Each slot reads all ${stores.toLocaleString('en-US')} stores from ${model.$name}. With the SQL form, ` +
          "prismaStores(prisma, { table }), only the slot's own would leave PostgreSQL."
        : undefined,
  };
}

/** A test's mock has `findMany`, but not the name and fields of a generated model. A deep mock has functions for those. */
function isMock(model: Partial<ModelMembers>): boolean {
  return typeof model.$name !== 'string' || typeof model.fields !== 'object';
}

/** A mock gives the same answer whatever it is asked, so it is asked once, for all of its rows. */
async function rowsOfMock(model: ModelMembers, args: object): Promise<Row[]> {
  const rows: unknown = await model.findMany(args);
  if (Array.isArray(rows)) return rows;
  return refuse("the model's findMany gave no list of rows. If it is a mock, make it resolve to one.");
}

type Reader = (row: Row) => unknown;

/** Rows with one ID are next to each other, and a tie at the end of a page is read again as a page of its own. */
function checkUnique(model: ModelMembers, page: readonly Row[]): void {
  const seen = new Set<unknown>();
  for (const { id } of page) {
    if (id !== null && seen.has(id)) {
      refuseSharedId(isMock(model) ? 'the model' : model.$name, id, '(row) => `${row.orgId}/${row.id}`');
    }
    seen.add(id);
  }
}

/** The fields for which it matters whether a Date is a date, a time of day or an instant. */
const DATE_FIELDS: readonly Field[] = ['activeFrom', 'activeUntil', 'anchor', 'at'];

function readerOf(model: ModelMembers, field: Field, source: unknown): Reader {
  const read: Reader = typeof source === 'function' ? (source as Reader) : (row) => row[source as string];
  if (isMock(model)) return read;
  if (typeof source !== 'function') checkField(model, field, source);
  if (!DATE_FIELDS.includes(field)) return read;
  const write = dateWriter(model.$parent, model.$name);
  return (row) => write(read(row), row);
}

function checkField({ fields, $name }: ModelMembers, field: Field, source: unknown): void {
  if (typeof source === 'string' && Object.keys(fields).includes(source)) return;
  refuse(
    `${field} is ${inspect(source)}, but ${$name} has no such field. Give one of ` +
      `${Object.keys(fields).join(', ')}, or a function of the row.` +
      (isScheduleField(field) ? ' A schedule that all stores share belongs on StoreJob.' : ''),
  );
}

/** The field to page by when the ID is a function. It need not be unique, but a model's key usually comes first. */
function anyKeyOf({ fields, $name }: ModelMembers): string {
  const keys = Object.entries(fields)
    .filter(([, { typeName, isList }]) => KEY_TYPES.includes(typeName) && !isList)
    .map(([name]) => name);
  if (keys.includes('id')) return 'id';
  return keys[0] ?? refuse(`${$name} has no String, Int or BigInt field by which to read it in pages.`);
}

async function filterFor(where: unknown, context: { period: Period } | undefined): Promise<Row> {
  if (where === undefined) return {};
  const filter: unknown = typeof where === 'function' ? await where(context) : where;
  if (isObject(filter) && !Array.isArray(filter) && !('strings' in filter && 'sql' in filter)) {
    return filter as Row;
  }
  return refuse(
    'where must be an object as findMany takes it, such as { active: true }, or a function that returns one. ' +
      'Prisma.sql belongs to the SQL form, prismaStores(prisma, { table }).',
  );
}

/** A function that throws for one row fails that store alone. A label is only a name, and fails nothing. */
function entryOf(row: Row, readers: readonly (readonly [Field, Reader])[]): StoreFields {
  const entry: Row & { [PROBLEM]?: string } = { id: undefined };
  for (const [field, read] of readers) {
    try {
      entry[field] = read(row);
    } catch (error) {
      if (field === 'label') continue;
      const cause = redact(String(error)).slice(0, 200).toWellFormed();
      entry[PROBLEM] ??= `The function for ${field} threw. Make it handle this row. ${cause}`;
    }
  }
  return entry;
}

/** Looks a few IDs up by their key. It gives undefined when the database cannot, and all rows must be read. */
async function rowsWithIds(
  model: ModelMembers,
  key: string,
  ids: readonly string[],
  find: FindRows,
): Promise<Iterable<Row[]> | AsyncIterable<Row[]> | undefined> {
  const { typeName } = model.fields[key]!;
  if (ids.length > MAX_LISTED_IDS || !KEY_TYPES.includes(typeName)) return undefined;
  const integers = ids.filter((id) => /^-?\d+$/.test(id) && BigInt.asIntN(64, BigInt(id)) === BigInt(id));
  const values =
    typeName === 'String'
      ? ids.filter((id) => id.isWellFormed())
      : typeName === 'Int'
        ? integers.map(Number).filter(Number.isSafeInteger)
        : integers.map(BigInt);
  const findListed: FindRows = (conditions, args) => find([{ [key]: { in: values } }, ...conditions], args);
  try {
    const rows = await findListed([]);
    // The client may cap an answer, so one that has only some of the IDs does not show that the others are gone.
    const isWhole = rows.length === 0 || new Set(rows.map((row) => row[key])).size === values.length;
    return isWhole ? [rows] : pagesOf(model, key, findListed);
  } catch (error) {
    if (!isWrongValue(error)) throw error;
    // No row has a value that its column cannot hold, but the other IDs may exist.
    return values.length === 1 ? [[]] : undefined;
  }
}
