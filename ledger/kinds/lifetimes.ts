import { dateAt, startOfDate, type Schedule } from '../../workflows/schedule/index.ts';
import type { Account, Adjustment, Lifetime, StoreRecord } from '../store/record.ts';
import { pendingRun } from './owed.ts';
import type { OwedPeriod } from './run-period.ts';

/** What the source and the job say of an account now. */
export interface Terms extends Pick<Account, 'firstPeriod' | 'firstStart'> {
  readonly lifetime: Lifetime;
  readonly schedule: Schedule;
}

/** Keeps the record small if a source changes a lifetime every day. */
export const MAX_ADJUSTMENTS = 10;

/** An account that was reopened with its old end left in place would owe nothing, and look healthy. */
export function isReopenedByHalf({ account }: StoreRecord, given: Lifetime): boolean {
  const { from, until = Infinity } = given;
  if (until >= from || account?.cursor === undefined) return false;
  // Format 2 billed a whole period for such a lifetime, if both ends lay in it.
  return account.cursor <= from || (account.given !== undefined && !isSame(account.given, given));
}

/** The record with what the store owes under these terms. What a change takes away is kept as an adjustment. */
export function withTerms(record: StoreRecord, terms: Terms, now: number): StoreRecord {
  const { account: before } = record;
  const { lifetime: given, schedule } = terms;
  const cursor = before?.cursor ?? 0;
  const account: Account = {
    ...before,
    ...firstOf(record, terms),
    given,
    lifetimes: lifetimesAfter(record, terms, now).filter(
      ({ from, until = Infinity }) => until > Math.max(from, cursor),
    ),
    fromLeader: undefined,
  };
  if (!before) return { ...record, schedule, account };

  const pending = pendingRun(record);
  const dropped = pending && !record.lease && !isOwedAnyMore(pending.period, account) ? pending : undefined;
  const floor = Math.max(cursor, pending?.period.end ?? 0);
  const { from, until = Infinity } = before.given ?? given;
  const found: Omit<Adjustment, 'at'>[] = [
    ...(dropped ? [{ why: 'dropped', from: dropped.period.start, until: dropped.period.end } as const] : []),
    ...without(spansOf(before, floor, now), spansOf(account, floor, now)).map(
      (span) => ({ why: 'forgiven', ...span }) as const,
    ),
    {
      why: 'billedInError',
      from: Math.max(given.until ?? Infinity, from, before.firstStart),
      until: isOnlyInAnotherZone(record, terms, now) ? 0 : Math.min(dropped ? cursor : floor, until),
    },
  ];
  const others = (before.dropped ?? []).filter(({ id }) => id !== dropped?.period.id);
  const added = found.filter((span) => span.from < span.until).map((one) => ({ ...one, at: now }));
  const adjustments = [...(before.adjustments ?? []), ...added].slice(-MAX_ADJUSTMENTS);
  return {
    ...record,
    schedule,
    account: {
      ...account,
      ...(added.length > 0 && { adjustments }),
      ...(dropped && { dropped: [...others, dropped.period] }),
    },
    ...(dropped && { runs: record.runs.filter((run) => run !== dropped), streak: undefined }),
  };
}

/** Once a period has begun, even one that was dropped since, a change of zone must not move the start of the first. */
export function firstOf(
  record: StoreRecord,
  { firstPeriod, firstStart }: Terms,
): Pick<Account, 'firstPeriod' | 'firstStart'> {
  const { account, lease } = record;
  const hasBegun = (account?.cursor ?? account?.dropped?.[0] ?? pendingRun(record) ?? lease) !== undefined;
  return {
    firstPeriod,
    firstStart: hasBegun && account?.firstPeriod === firstPeriod ? account.firstStart : firstStart,
  };
}

function lifetimesAfter(record: StoreRecord, terms: Terms, now: number): readonly Lifetime[] {
  const { lifetime: given } = terms;
  const { given: old, lifetimes = [], cursor = 0 } = record.account ?? {};
  if ((old && isSame(old, given)) || isOnlyInAnotherZone(record, terms, now)) return lifetimes;

  // A later start is a correction, unless the old lifetime is known to have been real.
  const hasEnded = old?.until !== undefined && old.from < old.until && old.until <= now;
  const staysOwed = old !== undefined && given.from > old.from && (hasEnded || cursor > old.from);
  const end = Math.min(given.from, staysOwed ? now : (old?.from ?? 0));
  const earlier = lifetimes
    .filter(({ from }) => from < end)
    .map(({ from, until = end }) => ({ from, until: Math.min(until, end) }));
  const last = earlier.at(-1);
  const joins = last?.until === given.from && (given.until ?? Infinity) > given.from;
  return joins ? [...earlier.slice(0, -1), { from: last.from, until: given.until }] : [...earlier, given];
}

/** A date alone ends with the store's local day, so a change of zone moves the end of a lifetime that is over. */
function isOnlyInAnotherZone({ account, schedule: old }: StoreRecord, terms: Terms, now: number): boolean {
  const { lifetime, schedule } = terms;
  const end = account?.given ? account.given.until : account?.cursor;
  if (!old || end === undefined || end > now || lifetime.until === undefined || lifetime.until === end) {
    return false;
  }
  const date = dateAt(end, old.timeZone);
  return startOfDate(date, old.timeZone) === end && startOfDate(date, schedule.timeZone) === lifetime.until;
}

/** A period that has begun keeps its bounds for as long as any part of it is owed. */
function isOwedAnyMore({ start, end }: OwedPeriod, account: Account): boolean {
  return start >= account.firstStart && spansOf(account, start, end).length > 0;
}

type Span = Pick<Adjustment, 'from' | 'until'>;

/** The time between two instants that the account owes, in order. */
function spansOf({ lifetimes, firstStart }: Account, start: number, end: number): Span[] {
  return lifetimes
    .map(({ from, until = end }) => ({
      from: Math.max(from, firstStart, start),
      until: Math.min(until, end),
    }))
    .filter(({ from, until }) => from < until);
}

function without(spans: Span[], removed: readonly Span[]): Span[] {
  const cut = (left: Span[], hole: Span): Span[] =>
    left.flatMap(({ from, until }) => [
      { from, until: Math.min(until, hole.from) },
      { from: Math.max(from, hole.until), until },
    ]);
  return removed.reduce(cut, spans);
}

function isSame(one: Lifetime, other: Lifetime): boolean {
  return one.from === other.from && one.until === other.until;
}
