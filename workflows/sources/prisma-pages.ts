import { adapterOf, providerOf, withSetting, type RawQueryClient } from './prisma-client.ts';
import { refuse } from './prisma-errors.ts';

export type Row = Record<string, unknown>;

/** What a Prisma model is at run time. */
export interface ModelMembers {
  readonly $name: string;
  readonly $parent: RawQueryClient;
  readonly fields: Readonly<Record<string, { readonly typeName: string; readonly isList?: boolean }>>;
  findMany(args: object): PromiseLike<Row[]>;
  count(args: object): PromiseLike<number>;
}

/** Runs `findMany` with these conditions, and any further arguments. */
export type FindRows = (conditions: readonly object[], args?: object) => PromiseLike<Row[]>;

/** A page of wide rows is a few megabytes, and a million rows are 500 pages. */
const PAGE_SIZE = 2000;

/** The types of field by which every database can sort and compare. */
export const KEY_TYPES: readonly string[] = ['String', 'Int', 'BigInt'];

/**
 * Gives all rows a page at a time, in the order of `key`. Each page starts after the last one's value, so a row that
 * is added or deleted meanwhile makes no other row go missing. A row may come twice, but not in one page.
 * An extension of the client may cap `take` or drop rows, so a short page is not taken for the last.
 */
export async function* pagesOf(model: ModelMembers, key: string, find: FindRows): AsyncIterable<Row[]> {
  // Null comes first in these directions. No comparison finds it later, and a null ID must be reported.
  const [direction, opposite, beyond] =
    providerOf(model.$parent) === 'postgresql' ? ['desc', 'asc', 'lt'] : ['asc', 'desc', 'gt'];
  const args = { orderBy: { [key]: direction }, take: PAGE_SIZE };
  const ends = new Set<unknown>();
  let after: object[] = [];
  for (let page; (page = await find(after, args)).length > 0;) {
    yield page;
    const last = page.at(-1)![key];
    if (page.length < PAGE_SIZE) {
      // Had a row been deleted since, an offset alone could pass over the next. So the last row must come again.
      const skip = Math.max(1, page.length - 1);
      const rest = await find(after, { ...args, skip });
      if (rest.length === page.length - skip && rest.every((row) => row[key] === last)) return;
    }
    if (last === undefined || ends.has(last)) refusePaging(model, key);
    const first = page[0]![key];
    if (ends.size === 0 && first !== last) {
      // The row that comes first in both directions shows that orderBy has no effect, unless all of the keys are equal.
      const [final] = await find([], { orderBy: { [key]: opposite }, take: 1 });
      const areEqual = async (): Promise<boolean> =>
        (await find([{ [key]: first }, { [key]: last }], { take: 1 })).length > 0;
      if (final?.[key] === first && !(await areEqual())) refusePaging(model, key);
    }
    ends.add(last);
    // The key need not be unique, and a collation may take different IDs for equal, so the page may have cut a tie.
    yield* tiedRows(model, { [key]: last }, page.length, find);
    after = [{ [key]: last === null ? { not: null } : { [beyond]: last } }];
  }
}

/**
 * All rows that meet the condition.
 * @param allowed How many rows the client is known to give in one answer.
 */
async function* tiedRows(
  model: ModelMembers,
  tie: Row,
  allowed: number,
  find: FindRows,
): AsyncIterable<Row[]> {
  const rows = await find([tie]);
  yield rows;
  if (rows.length < allowed) return;
  // The answer may have been capped. An offset needs a fixed order, and the model's own key is among these fields.
  const orderBy = Object.entries(model.fields)
    .filter(([, { typeName, isList }]) => typeName !== 'Json' && !isList)
    .map(([name]) => ({ [name]: 'asc' }));
  // The count ends the loop even if the client ignores `skip`.
  const count = await model.count({ where: tie });
  for (let skip = 0, page; skip < count; skip += page.length) {
    page = await find([tie], { orderBy, skip, take: PAGE_SIZE });
    if (page.length === 0) return;
    yield page;
  }
}

function refusePaging({ $name }: ModelMembers, key: string): never {
  return refuse(
    `${$name} cannot be read in pages, since the client hides ${key} or overrides findMany's where or orderBy. ` +
      'Give prismaStores a client without that extension or omit.',
  );
}

const IS_UTC = `SELECT bool_and(extract(timezone FROM now() + make_interval(months => n)) = 0) AS "isUtc"
  FROM generate_series(0, 11) AS n`;

/**
 * The model's `findMany`, run in UTC. Prisma's adapters drop the offset of each `timestamptz` that they send to
 * PostgreSQL or get from it, so in a session with another zone they compare and read the wrong times.
 */
export async function findManyInUtc(model: ModelMembers): Promise<ModelMembers['findMany']> {
  const client = model.$parent;
  const dropsOffsets = providerOf(client) === 'postgresql' && adapterOf(client);
  const [session] = dropsOffsets ? ((await client.$queryRawUnsafe(IS_UTC)) as { isUtc: boolean }[]) : [];
  if (session?.isUtc === false) {
    return (args) => withSetting(client, ['TimeZone', 'UTC'], model.findMany(args));
  }
  return (args) => model.findMany(args);
}
