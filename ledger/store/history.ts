import { nominalSpan } from '../../workflows/schedule/index.ts';
import { kindOf } from '../kinds/kinds.ts';
import { requestedAt } from '../kinds/requested.ts';
import { periodKey, type RunPeriod } from '../kinds/run-period.ts';
import type { Ledger } from '../table/table.ts';
import { keptUntil, readDisplacedRuns, withLargeResults } from './older-runs.ts';
import { isOpenStatus, readRecord, withArchivedRuns, withOlderRuns } from './read-record.ts';
import { runIn, type StoreRecord } from './record.ts';
import { recordedStatus } from './run-state.ts';
import { isUnfinished, type Run } from './run.ts';

/** A store's record with every run that `retention` keeps, and the periods of those runs, oldest first. */
export interface History {
  readonly record: StoreRecord;
  /** One that is running for the first time has no run yet. */
  readonly periods: RunPeriod[];
}

/** The record is read first. A run that moves out of it meanwhile is then seen twice, and not missed. */
export async function readHistory(ledger: Ledger, storeId: string): Promise<History> {
  const { settings, clock } = ledger;
  const whole = await withDisplacedRuns(
    ledger,
    await withArchivedRuns(ledger, await readRecord(ledger, storeId)),
  );
  const isKept = (run: Run): boolean =>
    (isUnfinished(run) && !kindOf(run.period).lapses) || keptUntil(run, settings.retention) > clock.now();
  // Readers take the last run for the latest, so the older ones go first.
  const runs = await withLargeResults(ledger, storeId, [...whole.olderRuns, ...whole.runs].filter(isKept));
  // A run on demand comes after its period's scheduled run if it began later.
  const windowEnds = new Map(
    runs.map((run) => [periodKey(run.period), 'window' in run ? run.window?.until : undefined]),
  );
  const timeOf = (period: RunPeriod): number =>
    requestedAt({ period }) ||
    Math.min(Math.max(windowEnds.get(periodKey(period)) ?? 0, period.start), period.end - 1);
  const leased = whole.lease ? [whole.lease.period] : [];
  const periods = new Map(
    [...leased, ...runs.map(({ period }) => period)].map((one) => [periodKey(one), one]),
  );
  return {
    record: { ...whole, runs, olderRuns: [] },
    periods: [...periods.values()].toSorted((a, b) => timeOf(a) - timeOf(b) || a.end - b.end),
  };
}

/** The record with its unfinished runs that have moved to items of their own. A store that has none costs no read. */
export async function withDisplacedRuns(ledger: Ledger, record: StoreRecord): Promise<StoreRecord> {
  const open = record.periods.periodsThatAre('waiting', 'failed', 'unselected');
  if (open.every((id) => runIn(record, nominalSpan(id)))) return record;
  const displaced = await readDisplacedRuns(ledger, record.storeId);
  // A copy stays behind when its period finishes.
  return withOlderRuns(
    record,
    displaced.filter(({ period }) => isOpenStatus(recordedStatus(record, period))),
  );
}
