import { nominalSpan } from '../../workflows/schedule/index.ts';
import { kindOf } from '../kinds/kinds.ts';
import { isReopened } from '../kinds/owed.ts';
import { requestedAt } from '../kinds/requested.ts';
import { periodKey, type RunPeriod } from '../kinds/run-period.ts';
import { readFormat1Items, withFormat1Items } from '../older-formats/format-1.ts';
import { storeKey } from '../table/keys.ts';
import type { Item, Ledger } from '../table/table.ts';
import {
  keptUntil,
  readArchivedRuns,
  readDisplacedRun,
  readDisplacedRuns,
  withLargeResults,
} from './older-runs.ts';
import { recordFromItem } from './record-item.ts';
import { allRuns, emptyRecord, runIn, type Lease, type StoreRecord } from './record.ts';
import type { Redo } from './round.ts';
import { recordedStatus } from './run-state.ts';
import { isFinishedStatus, isUnfinished, isUnfinishedStatus, UNFINISHED, type Run } from './run.ts';
import { writeOffExpiredLease } from './transitions.ts';

/** What a reader is going to ask of a record, and so which of its older runs must be read too. */
export interface Question {
  readonly period?: RunPeriod | undefined;
  readonly redo?: Redo | undefined;
  /** For the reader that knows better than the ledger why a lease's holder died. */
  readonly keepsExpiredLease?: boolean | undefined;
}

/** What the holder of a lease asks. */
export function questionOf({ period, round }: Lease): Question {
  return { period, redo: round.redo };
}

/** Reads a store's record consistently. A store that has never run has an empty one. */
export async function readRecord(
  ledger: Ledger,
  storeId: string,
  question: Question = {},
): Promise<StoreRecord> {
  const item = await ledger.table.get(storeKey(storeId, 'record'), true);
  return openRecord(ledger, storeId, item, question);
}

/** Makes a record of its item, with the store's format 1 items taken in if that has not happened yet. */
export async function openRecord(
  ledger: Ledger,
  storeId: string,
  item: Item | undefined,
  question: Question,
): Promise<StoreRecord> {
  const record = item ? recordFromItem(item) : emptyRecord(storeId);
  const whole = record.includesFormat1
    ? record
    : withFormat1Items(ledger, record, await readFormat1Items(ledger, storeId));
  return prepareRecord(ledger, whole, question);
}

/** Reads the older runs that the question needs, and writes off a lease that has run out. A healthy store needs no read. */
export async function prepareRecord(
  ledger: Ledger,
  record: StoreRecord,
  question: Question,
): Promise<StoreRecord> {
  const { lease } = record;
  const leased = lease && (await withRunFor(ledger, record, questionOf(lease)));
  const read = await withRunFor(ledger, leased ?? record, question);
  if (question.keepsExpiredLease) return read;
  return writeOffExpiredLease(read, ledger.settings.retry.maxAttempts, ledger.clock.now());
}

/** The record with all of its finished runs that are still kept. */
export async function withArchivedRuns(ledger: Ledger, record: StoreRecord): Promise<StoreRecord> {
  const archived = await readArchivedRuns(ledger, record.storeId);
  // A forced run may have reopened a period since its row was archived.
  const standing = archived.filter(({ period }) => !isUnfinishedStatus(recordedStatus(record, period)));
  return withOlderRuns(record, standing);
}

/** Adds the runs of periods that the record has no run for. Of several for one period, the first counts. */
function withOlderRuns(record: StoreRecord, runs: readonly Run[]): StoreRecord {
  const known = new Set(allRuns(record).map(({ period }) => periodKey(period)));
  const added = runs.filter(({ period }) => !known.has(periodKey(period)) && known.add(periodKey(period)));
  return { ...record, olderRuns: [...record.olderRuns, ...added] };
}

async function withRunFor(
  ledger: Ledger,
  record: StoreRecord,
  { period, redo }: Question,
): Promise<StoreRecord> {
  // Under `periods: 'each'`, a force finds its periods in history. So does someone who names one that has moved there.
  if (!period || period.kind === 'owed') {
    const hasMoved = period && isReopened(record, period) && !runIn(record, period);
    return redo && (redo.force || hasMoved) && record.account ? withArchivedRuns(ledger, record) : record;
  }
  if (runIn(record, period)) return record;
  const status = recordedStatus(record, period);
  if (isUnfinishedStatus(status)) {
    const displaced = await readDisplacedRun(ledger, record.storeId, period);
    return displaced ? withOlderRuns(record, [displaced]) : record;
  }
  // Whether a finished run is redone depends on when it finished, which only its row says.
  return redo && (isFinishedStatus(status) || status === 'forgotten')
    ? withArchivedRuns(ledger, record)
    : record;
}

/** A store's record with every run that `retention` keeps, and the periods of those runs, oldest first. */
export interface History {
  readonly record: StoreRecord;
  /** One that is running for the first time has no run yet. */
  readonly periods: RunPeriod[];
}

/** The record is read first. A run that moves out of it meanwhile is then seen twice, and not missed. */
export async function readHistory(ledger: Ledger, storeId: string): Promise<History> {
  const { settings, clock } = ledger;
  const archived = await withArchivedRuns(ledger, await readRecord(ledger, storeId));
  const whole = await withDisplacedRuns(ledger, archived);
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
  const open = record.periods.periodsThatAre(...UNFINISHED);
  if (open.every((id) => runIn(record, nominalSpan(id)))) return record;
  const displaced = await readDisplacedRuns(ledger, record.storeId);
  // A copy stays behind when its period finishes.
  const unfinished = displaced.filter(({ period }) => isUnfinishedStatus(recordedStatus(record, period)));
  return withOlderRuns(record, unfinished);
}
