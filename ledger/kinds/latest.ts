import { nominalSpan, slotStart, visitOfPeriod } from '../../workflows/schedule/index.ts';
import { allRuns, runIn, type StoreRecord } from '../store/record.ts';
import { awaitsLeader, isUnfinished, needsAction, type UnfinishedRun } from '../store/run.ts';
import type { RunKind } from './kinds.ts';
import { isOnDemand, withoutCoveredRuns } from './requested.ts';
import type { LatestPeriod } from './run-period.ts';
import { advanceWindow, earlier, pullBackWindow, windowed } from './window.ts';

export const latest: RunKind<LatestPeriod> = {
  ...windowed,
  mayMoveOut: true,

  keyOf: ({ id }) => [id],

  statusOf(record, period) {
    const status = record.periods.statusOf(period.id) ?? runIn(record, period)?.status;
    return status ?? (nominalSpan(period.id).end <= record.forgottenBefore ? 'forgotten' : 'notStarted');
  },

  // A store that was skipped as uninstalled this morning may be installed now.
  mayRedo: (status, { force }) => force || status === 'skipped',

  rerunOf(_record, run, { entry, placing }) {
    if (placing.periods !== 'latest') return undefined;
    if (run.status === 'succeeded') return { at: run.window.until };
    if (isUnfinished(run)) return { at: slotStart(run.slot) };
    return { at: Math.min(run.at, slotStart(visitOfPeriod(entry, run.period.start, placing).slot)) };
  },

  windowOf(record, { slot, period, replaces, window: saved }) {
    const { windowEnd } = record;
    // Later runs began where the old success ended, so its replacement covers at least as much.
    const until = Math.max(slotStart(slot), replaces?.until ?? 0);
    if (replaces) return { since: earlier(windowEnd, replaces.since), until };
    if (!isBehind(record, until)) return { since: windowEnd, until };
    if (saved && saved.until <= until) return { since: saved.since, until };
    const successes = allRuns(record).filter((other) => other.status === 'succeeded');
    const bounds = successes
      .flatMap(({ window }) => [window.since, window.until])
      .flatMap((time) => (time !== undefined && time < until ? [time] : []));
    if (bounds.length > 0) return { since: Math.max(...bounds), until };
    // A request may have imported the store just after this slot's time. Reading from the beginning would import it twice.
    const wasImported = successes.some((other) => isOnDemand(other) && other.window.since === undefined);
    return { since: wasImported ? until - (period.end - period.start) : undefined, until };
  },

  settle(record, run, _slotStart, replaced) {
    const { id } = run.period;
    const stillFailed =
      run.status === 'waiting' &&
      !needsAction(run) &&
      !awaitsLeader(run) &&
      record.periods.statusOf(id) === 'failed';
    const booked = stillFailed ? record : { ...record, periods: record.periods.with(id, run.status) };
    if (run.status === 'succeeded') return withoutCoveredRuns({ ...booked, ...advanceWindow(booked, run) });
    if (isUnfinished(run)) {
      return run.replaces ? { ...booked, ...pullBackWindow(booked, run.replaces) } : booked;
    }
    // A forced run that ends in a skip makes nothing good, so the next window covers the success that it replaced.
    const pulled = replaced?.status === 'succeeded' && pullBackWindow(booked, replaced.window);
    return { ...booked, ...pulled, pulledBackFrom: undefined };
  },
};

/** Whether the run's window may depend on runs that have moved out of the record. */
export function needsHistory(record: StoreRecord, { period, replaces, slot }: UnfinishedRun): boolean {
  return period.kind !== 'owed' && !replaces && isBehind(record, slotStart(slot));
}

/** Whether later runs have passed this time, as they have for a backfill. */
function isBehind({ windowEnd = 0 }: StoreRecord, until: number): boolean {
  return until <= windowEnd;
}
