import {
  CUT_OFF,
  failuresIn,
  hasRecovered,
  isDoneInSlot,
  isSamePeriod,
  lookUpRecords,
  periodKey,
  recordedStatus,
  runIn,
  standingInSlot,
  upgradePeriod,
  type Failure,
  type StoreRecord,
} from '../../ledger/store/index.ts';
import { isSummarized, roundsOf, type SlotRecord } from '../../ledger/slots/index.ts';
import type { FailedStore } from '../../tasks/for-client.ts';
import { gridPeriod, slotStart } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { executionOf } from '../aws/executions.ts';
import { toArray } from '../collect.ts';
import { readReport, readRoster, readStandings } from './slot-roster.ts';
import type { KnownSlot } from './slot-states.ts';

/** What the stores' records say of a slot that went wrong. */
export interface SlotCheck {
  /** Its stores that are still failed. */
  readonly failures: Failure[];
  /** Whether its execution left others unfinished, or ended before it had selected any. */
  readonly leftOthers: boolean;
}

/** Failures that have just been confirmed and need no second read, by `keyOf`. */
type Confirmed = ReadonlyMap<string, Failure>;

/** What the store's own record says is wrong, with the executions that last worked on it. Call `withDisplacedRuns` first. */
export function failuresInRecord(job: DeployedJob, record: StoreRecord): Failure[] {
  return failuresIn(record, job.settings, job.clock.now()).map((failure) => ({
    ...failure,
    executionArn: executionOf(job, failure.period && runIn(record, failure.period)),
  }));
}

/** Tells one failure from all others of the job. */
export function keyOf({ storeId, period, kind }: Failure): string {
  return `${period ? periodKey(period) : kind} ${storeId}`;
}

/** Whether the slot may have failed stores that the index does not list: it lags, and format 1 wrote none. */
export function mayHideFailures({ state, record }: KnownSlot): boolean {
  return state === 'red' || (state === 'running' && record?.summary?.reportKey !== undefined);
}

/** How many records checking the slot may read. */
export function weightOf({ record, state }: KnownSlot): number {
  const readsOnlyReport = record && (isSummarized(record) || state === 'running');
  return (readsOnlyReport ? record.summary?.failed : record?.stores) ?? 0;
}

/** Checks the stores of the slot's report. If its latest round ended without one, it checks the whole roster too. */
export async function checkSlot(
  job: DeployedJob,
  { record, state }: KnownSlot,
  known: Confirmed,
): Promise<SlotCheck> {
  if (!record) return { failures: [], leftOthers: true };
  const reported = await stillFailed(job, record, known);
  if (isSummarized(record) || state === 'running') return reported;
  const round = roundsOf(job, record);
  const failures = new Map(reported.failures.map((failure) => [keyOf(failure), failure]));
  let leftOthers = !record.rosterKey;
  // A force takes back outcomes, so a stale one proves nothing.
  const trustStale = round.redo ? undefined : isDoneInSlot;
  for await (const standing of readStandings(job, await readRoster(job, record), round, trustStale)) {
    if (isDoneInSlot(standing.state)) continue;
    const failure = failuresInRecord(job, standing.record).find(
      ({ kind, period }) => kind === 'failed' && standing.period && isSamePeriod(period!, standing.period),
    );
    if (failure) failures.set(keyOf(failure), failure);
    else leftOthers = true;
  }
  return { failures: [...failures.values()], leftOthers };
}

/** The stores of the slot's report that have not finished since. */
async function stillFailed(job: DeployedJob, slot: SlotRecord, known: Confirmed): Promise<SlotCheck> {
  const reported = Array.from(await readReport(job, slot.summary), (line) => ({
    id: line.storeId,
    failure: failureInReport(slot, line),
  }));
  const confirmed = lookUpRecords(job, reported, {
    question: ({ failure }) =>
      failure.kind === 'rejected' || known.has(keyOf(failure)) ? undefined : { period: failure.period },
    visit: ({ failure }, record) =>
      known.get(keyOf(failure)) ?? confirm(job, failure, record) ?? leftOwnRunUndone(job, failure, record),
  });
  const found = await toArray(confirmed);
  return { failures: found.filter((one) => typeof one === 'object'), leftOthers: found.includes(true) };
}

function failureInReport({ slot, summary, executionArn }: SlotRecord, line: FailedStore): Failure {
  const { storeId, label, error = CUT_OFF, attempts, child = executionArn } = line;
  const kind = line.rejected ? 'rejected' : !line.period && summary?.indexed ? 'invalid' : 'failed';
  const period = kind === 'failed' ? upgradePeriod(line.period ?? gridPeriod(slot)) : undefined;
  return { storeId, label, kind, period, slot, error, attempts, executionArn: child };
}

/**
 * A slot may fail in an earlier run that it was finishing. When that run has since succeeded, been skipped or passed
 * out of retention, the slot's own has still not begun.
 */
function leftOwnRunUndone(job: DeployedJob, { period, slot }: Failure, record: StoreRecord): boolean {
  if (!period || period.kind === 'owed' || hasRecovered(record, period, slot)) return false;
  if (runIn(record, period)?.status === 'succeeded') return true;
  const status = recordedStatus(record, period);
  const isEarlierRunOver = period.end <= slotStart(slot) && (status === 'skipped' || status === 'forgotten');
  return isEarlierRunOver && !isDoneInSlot(standingInSlot(record, {}, { slot }, job).state);
}

function confirm(job: DeployedJob, failure: Failure, record: StoreRecord): Failure | undefined {
  const { kind, period, slot } = failure;
  if (!period) return kind === 'rejected' || record.problem ? failure : undefined;
  const standing = standingInSlot(record, { period }, { slot }, job);
  const since = { failedInARow: record.streak?.count, recovered: hasRecovered(record, period, slot) };
  if (standing.state === 'expired') return { ...failure, ...since, kind: 'expired' };
  // A lifetime that has changed may have taken the period away, and its run with it.
  const isDropped = period.kind === 'owed' && !standing.run;
  if (isDoneInSlot(standing.state) || isDropped) return undefined;
  return { ...failure, ...since, error: standing.error ?? failure.error };
}
