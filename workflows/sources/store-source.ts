import { inspect } from 'node:util';
import { remember } from '../collections.ts';
import { WorkflowError } from '../job/workflow-errors.ts';
import { bucketOf, type PlacedShare, type Placement, type Share } from '../schedule/buckets.ts';
import { periodAt, toPeriod } from '../schedule/periods.ts';
import { dueShare, type DueShare, type Placing } from '../schedule/placement.ts';
import type { ScheduleFields } from '../schedule/schedule-fields.ts';
import type { Schedule } from '../schedule/schedule.ts';
import { periodOf, slotStart, type Period, type PeriodSpan, type Slot } from '../schedule/slots.ts';
import { withLogin } from './prisma-errors.ts';
import {
  foldLabel,
  PROBLEM,
  readEntry,
  readLabel,
  scheduleReader,
  type Store,
  type StoreEntry,
  type StoreFields,
} from './store-entry.ts';
import { isObject, readStoreId, spellingsOf, type RejectedId, type StoreId } from './store-id.ts';

type Stores = Iterable<StoreId | Store> | AsyncIterable<StoreId | Store>;

/** Returns all stores that the job should run for in `period`, as IDs or entries. Daywheel picks out each slot's. */
export type ListStores = (context: { readonly period: Period }) => Stores | PromiseLike<Stores>;

/** Which stores a source is asked for. Its answer may hold others too, since Daywheel checks each one. */
export type StoreQuery =
  | { readonly kind: 'share'; readonly share: PlacedShare }
  | { readonly kind: 'due'; readonly shareOf: (fields: ScheduleFields) => PlacedShare | undefined }
  | { readonly kind: 'ids'; readonly ids: readonly string[] }
  | { readonly kind: 'label'; readonly label: string };

/** What `prismaStores` returns: a source that knows how to ask its database. Its members are Daywheel's own. */
export interface StoreSource {
  /** Whether the stores that it selects depend on the period. */
  readonly readsPeriod: boolean;
  /** The stores that were asked for. An answer by share also has those with no usable ID, so that they are reported. */
  query(
    query: StoreQuery,
    period: Period,
    placement: Placement,
  ): Promise<Iterable<unknown> | AsyncIterable<unknown>>;
  /** SQL that makes selection fast, if there is any. */
  index?(placement: Placement): string | undefined;
  /** How a job with this many stores could select them faster, other than by an index. */
  advice?(stores: number): string | undefined;
}

interface HasStores {
  readonly stores: StoreSource | ListStores;
}

/** Stores, each once, and the values that the source gave and that cannot be IDs. */
export interface Selected<Entry = StoreEntry> {
  readonly stores: Entry[];
  readonly rejected: RejectedId[];
}

/** A store of a slot. It has a `period` only when that differs from the slot's own, and never under 'each'. */
type SlotStore = StoreEntry & { period?: PeriodSpan };

/** Enough to show what is wrong, when a whole table has IDs of the wrong kind. */
const MAX_REJECTED = 100;

/** The stores that a slot visits. */
export async function selectStores(
  job: HasStores,
  slot: Slot,
  placing: Placing,
): Promise<Selected<SlotStore>> {
  const readOwn = scheduleReader(placing);
  // Stores with equal periods share one object, which saves memory and shows which have the slot's own.
  const keyOf = ({ id, start, end }: PeriodSpan): string => `${id} ${start} ${end}`;
  const slotPeriod = periodOf(slot);
  const periods = new Map([[keyOf(slotPeriod), slotPeriod]]);
  const shares = new Map<Schedule, DueShare | undefined>();
  const shareOf = (schedule = placing.schedule): DueShare | undefined =>
    remember(shares, schedule, () => {
      const share = dueShare(schedule, slot, placing);
      return share && { ...share, period: remember(periods, keyOf(share.period), () => share.period) };
    });

  // A span that crosses midnight belongs to the date on which it starts, so the source is asked about that date.
  const asked =
    (placing.periods === 'latest' && shareOf()?.period) || periodAt(placing.schedule, slotStart(slot));
  const query: StoreQuery = { kind: 'due', shareOf: (fields) => shareOf(readOwn(fields).schedule) };
  return collect(job, query, asked, placing, (id, fields) => {
    const own = readOwn(fields);
    const share = shareOf(own.schedule);
    if (!share || bucketOf(id, share.buckets, share.placement) !== share.bucket) return undefined;
    const store: SlotStore = readEntry(id, fields, own, placing);
    if (placing.periods === 'latest' && share.period !== slotPeriod) store.period = share.period;
    return store;
  });
}

/** One share, by hash, of all stores whatever their schedule. */
export function listStores(job: HasStores, share: Share, time: number, placing: Placing): Promise<Selected> {
  const query: StoreQuery = { kind: 'share', share: { ...share, placement: 'hash' } };
  return search(job, query, time, placing, (id) => bucketOf(id, share.buckets, 'hash') === share.bucket);
}

/** Those of the IDs that the source still selects. */
export async function lookUpStores(
  job: HasStores,
  ids: readonly string[],
  time: number,
  placing: Placing,
): Promise<StoreEntry[]> {
  if (ids.length === 0) return [];
  const wanted = new Set(ids);
  return (await search(job, { kind: 'ids', ids }, time, placing, (id) => wanted.has(id))).stores;
}

/** The store whose ID someone typed, or else all that have it as their label, in any letter case. */
export async function findStores(
  job: HasStores,
  typed: string,
  time: number,
  placing: Placing,
): Promise<StoreEntry[]> {
  const spellings = spellingsOf(typed);
  const found = await lookUpStores(job, spellings, time, placing);
  const [mostLiteral] = spellings.flatMap((spelling) => found.filter(({ id }) => id === spelling));
  if (mostLiteral) return [mostLiteral];
  const label = readLabel(typed);
  if (!label) return [];
  const hasLabel = (_id: string, fields: StoreFields): boolean =>
    foldLabel(readLabel(fields.label) ?? '') === foldLabel(label);
  return (await search(job, { kind: 'label', label }, time, placing, hasLabel)).stores;
}

/** The SQL that would make the job's selection fast, if there is any. */
export function indexSql({ stores }: HasStores, { placement }: Placing): string | undefined {
  return typeof stores === 'function' ? undefined : stores.index?.(placement);
}

/** What `plan` says when the job has so many stores, in all, that the SQL form of `prismaStores` would pay. */
export function sourceAdvice({ stores }: HasStores, count: number): string | undefined {
  return typeof stores === 'function' ? undefined : stores.advice?.(count);
}

function search(
  job: HasStores,
  query: StoreQuery,
  time: number,
  placing: Placing,
  matches: (id: string, fields: StoreFields) => boolean,
): Promise<Selected> {
  const readOwn = scheduleReader(placing);
  return collect(job, query, periodAt(placing.schedule, time), placing, (id, fields) =>
    matches(id, fields) ? readEntry(id, fields, readOwn(fields), placing) : undefined,
  );
}

/** Asks either kind of source, and keeps what `pick` returns. A bad ID is set aside, so that it holds up no other store. */
async function collect<Entry>(
  { stores: source }: HasStores,
  query: StoreQuery,
  span: PeriodSpan,
  { placement }: Placing,
  pick: (id: string, fields: StoreFields) => Entry | undefined,
): Promise<Selected<Entry>> {
  const period = toPeriod(span);
  const stores = new Map<string, Entry>();
  const rejected = new Map<string, RejectedId>();
  const take = (value: unknown): void => {
    const fields: StoreFields & { id: unknown } = isEntry(value) ? value : { id: value };
    const id = readStoreId(fields.id, placement);
    if (typeof id !== 'string') {
      if (rejected.size < MAX_REJECTED) {
        rejected.set(id.value, { ...id, reason: fields[PROBLEM] ?? id.reason });
      }
      return;
    }
    const entry = stores.has(id) ? undefined : pick(id, fields);
    if (entry) stores.set(id, entry);
  };
  await withLogin(source, async () => {
    const values =
      typeof source === 'function'
        ? checkIterable(await source({ period }))
        : await source.query(query, period, placement);
    // Awaiting each store of an array would take longer than the query that found them.
    if (Symbol.asyncIterator in values) for await (const value of values) take(value);
    else for (const value of values) take(value instanceof Promise ? await value : value);
  });
  return { stores: [...stores.values()], rejected: [...rejected.values()] };
}

function isEntry(value: unknown): value is StoreFields & { readonly id: unknown } {
  return isObject(value) && 'id' in value;
}

/** A string is iterable too, and would give a store for each letter. */
function checkIterable(stores: Stores): Stores {
  if (isObject(stores) && (Symbol.iterator in stores || Symbol.asyncIterator in stores)) return stores;
  throw new WorkflowError(
    'InvalidJob',
    `stores returned ${inspect(stores, { depth: 0, maxStringLength: 60 })}. ` +
      'Return an array or an async iterable, of IDs or of entries such as { id, label }.',
  );
}
