import { isDateId, slotEnd, slotStart, type PeriodSpan } from '../../workflows/schedule/index.ts';
import { allRuns, runIn, type Account, type StoreRecord } from '../store/record.ts';
import type { Round } from '../store/round.ts';
import {
  awaitsLeader,
  isFinished,
  isUnfinished,
  isWrittenOffByOperator,
  latestRounds,
  type FinishedRun,
  type Run,
  type UnfinishedRun,
} from '../store/run.ts';
import { cutNextPeriod, shareOfPeriod } from './cut-periods.ts';
import type { RunKind } from './kinds.ts';
import { hasBounds, type OwedPeriod, type RunPeriod } from './run-period.ts';

/** A run of a period that the store owes. */
export type OwedRun = Run & { readonly period: OwedPeriod };

/** Owed periods run in order, and each covers its own time alone. So no other run can stand in for one. */
export const owed: RunKind<OwedPeriod> = {
  lapses: false,
  isFinishedByNextRound: false,
  mayMoveOut: false,
  resyncWindow: () => undefined,
  canStillRun: () => true,
  isMadeUpFor: () => false,

  keyOf: ({ start, wholeStart = start }) => ['each', wholeStart],

  extentOf: (period, schedule) => ({
    share: shareOfPeriod(period, schedule),
    isDatedByStart: period.wholeStart !== undefined,
  }),

  statusOf(record, period) {
    const run = runIn(record, period);
    // A run stays failed while it is tried again, unless a later round has found that the store needs action.
    const rounds = run?.status === 'waiting' && !awaitsLeader(run) ? latestRounds(run) : [];
    if (rounds.find(([, usage]) => usage.failed ?? usage.needsAction)?.[1].failed) return 'failed';
    return run?.status ?? (period.start < (record.account?.cursor ?? 0) ? 'forgotten' : 'notStarted');
  },

  // The `once` steps of a forgotten period may have expired. Running it again could charge twice, so even a force may not.
  mayRedo: (status, { force }) => force && status !== 'forgotten',

  // It is named by its ID, so any slot will do. The steps of one that was settled long ago may have expired.
  rerunOf: (_record, run, { placing, keptFrom, now }) =>
    placing.periods === 'each' && !(isFinished(run) && run.at <= keptFrom) ? { at: now } : undefined,

  // Two rounds may have cut different periods from one cursor, and a lifetime may have changed since.
  isNextToRun(record, period) {
    const [next] = isReopened(record, period) ? [period] : unsettledPeriods(record);
    return next?.id === period.id && hasBounds(period, next);
  },

  windowOf: (_record, { period }) => ({ since: period.start, until: period.end }),

  settle(record, run, slotStart) {
    if (isUnfinished(run) || isReopened(record, run.period)) return record;
    const cursor = record.account?.cursor ?? 0;
    const previousEnd = cursor === run.period.start ? undefined : cursor;
    const leadersSlot = run.period.leadersSlot === slotStart ? undefined : run.period.leadersSlot;
    const row = { ...run, period: { ...run.period, settledIn: slotStart, previousEnd, leadersSlot } };
    return withCursorAfter({ ...record, runs: [...record.runs.slice(0, -1), row] }, run.period);
  },
};

export function isOwed<Some extends Run>(run: Some): run is Some & OwedRun {
  return run.period.kind === 'owed';
}

/** The owed period with this ID and these bounds. */
export function asOwed(span: PeriodSpan): OwedPeriod {
  return { ...span, kind: 'owed' };
}

/** Whether the period has been settled before, so that only a force can have opened it. */
export function isReopened({ account }: StoreRecord, period: RunPeriod): boolean {
  return period.kind === 'owed' && period.end <= (account?.cursor ?? 0);
}

/** The run of the owed period that was settled last, of those that had ended by this time. */
export function lastSettledRun({ runs }: StoreRecord, time = Infinity): FinishedRun | undefined {
  return runs.filter(isFinished).findLast((run) => isOwed(run) && run.period.end <= time);
}

/** The owed run that has begun and that all later periods wait for. */
export function pendingRun(record: StoreRecord): (UnfinishedRun & OwedRun) | undefined {
  return openRuns(record).find(({ period }) => !isReopened(record, period));
}

/** The settled periods that a force has opened and not finished, oldest first. They hold up no other period. */
export function reopenedPeriods(record: StoreRecord): OwedPeriod[] {
  return openRuns(record).flatMap(({ period }) => (isReopened(record, period) ? period : []));
}

function openRuns({ runs }: StoreRecord): (UnfinishedRun & OwedRun)[] {
  return owedInOrder(runs.filter(isUnfinished));
}

/** The runs of owed periods among these, oldest first. */
export function owedInOrder<Some extends Run>(runs: readonly Some[]): (Some & OwedRun)[] {
  return runs.filter(isOwed).sort((a, b) => a.period.start - b.period.start);
}

/**
 * The periods that the store has not settled, oldest first. While the store is a customer they never run out, so
 * take only those that have ended.
 */
export function* unsettledPeriods(record: StoreRecord): Generator<OwedPeriod> {
  const { account, schedule } = record;
  // A run that has begun keeps its bounds, whatever the schedule has become.
  const pending = pendingRun(record)?.period;
  if (pending) yield pending;
  if (!account || !schedule) return;
  let rest = pending ? accountAfter(account, pending) : account;
  for (let period; (period = rest.fromLeader?.[0] ?? cutNextPeriod(rest, schedule));) {
    yield period;
    rest = accountAfter(rest, period);
  }
}

/** The periods that had ended by `time` and are not settled, oldest first. */
export function owedPeriods(record: StoreRecord, time: number, limit: number = Infinity): OwedPeriod[] {
  const periods: OwedPeriod[] = [];
  for (const period of unsettledPeriods(record)) {
    if (period.end > time || periods.push(period) === limit) break;
  }
  return periods;
}

/** The record with all that the store owes up to the period's end counted as settled. */
export function withCursorAfter(record: StoreRecord, period: RunPeriod): StoreRecord {
  return { ...record, account: record.account && accountAfter(record.account, period) };
}

/** The store's account with its cursor, and with nothing that would make it owe another period. */
export function closedAccount({ account }: StoreRecord): StoreRecord['account'] {
  return account && { ...account, lifetimes: [], given: undefined, fromLeader: undefined };
}

function accountAfter(account: Account, { id, end }: RunPeriod): Account {
  if (end <= (account.cursor ?? 0)) return account;
  return {
    ...account,
    lifetimes: account.lifetimes.filter(({ until = Infinity }) => until > end),
    fromLeader: account.fromLeader?.filter(({ start }) => start >= end),
    dropped: account.dropped?.filter(({ start }) => start >= end),
    cursor: end,
    lastDateId: isDateId(id) ? id : account.lastDateId,
  };
}

/**
 * The periods that a round has to see to, oldest first. They do not hold each other up: those that a force has
 * reopened or is to reopen, and the next that is owed.
 * @param named The one period that someone asked for. If it is not settled, those before it must run first.
 */
export function periodsInRound(record: StoreRecord, { slot, redo }: Round, named?: PeriodSpan): OwedPeriod[] {
  if (named && !isReopened(record, asOwed(named))) return owedPeriods(record, named.end, 1);
  const [from, to] = [slotStart(slot), slotEnd(slot)];
  const isInSlot = (time: number | undefined): boolean => time !== undefined && from <= time && time < to;
  // A row of format 2 does not name its slot, which is then taken to be the one that it was written in.
  const isOfSlot = (run: OwedRun): boolean =>
    [run.period.settledIn ?? run.at, run.period.leadersSlot].some(isInSlot) && !isWrittenOffByOperator(run);
  const forced = allRuns(record)
    .filter(isFinished)
    .filter(isOwed)
    .filter((run) => redo?.force && run.at > (redo.since ?? 0) && (named ?? isOfSlot(run)));
  const again = [...forced.map(({ period }) => period), ...reopenedPeriods(record)];
  if (named) return again.filter((period) => hasBounds(period, named));
  return [...again.sort((a, b) => a.start - b.start), ...owedPeriods(record, from, 1)];
}
