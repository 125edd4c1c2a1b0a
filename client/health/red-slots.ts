import { isSummarized, roundsOf, type SlotCheck, type SlotRecord } from '../../ledger/slots/index.ts';
import {
  confirmFailure,
  CUT_OFF,
  failuresIn,
  isDoneInSlot,
  isSamePeriod,
  leftOwnRunUndone,
  lookUpRecords,
  periodKey,
  questionFor,
  runIn,
  standingInSlot,
  upgradePeriod,
  type Failure,
  type SlotRounds,
  type StoreInSlot,
  type StoreRecord,
} from '../../ledger/store/index.ts';
import { readLines, readStores, type FailedStore, type RosterStore } from '../../tasks/for-client.ts';
import { toArray } from '../../workflows/collections.ts';
import { periodOf } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { executionOf } from '../aws/executions.ts';
import type { KnownSlot } from './slot-states.ts';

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

/** The index lags, and format 1 wrote none. So a slot that has gone wrong may have failed stores that it does not list. */
export function needsChecking({ state, record }: KnownSlot): boolean {
  return state === 'red' || (state === 'running' && record?.summary?.reportKey !== undefined);
}

/** How many records checking the slot may read. */
export function weightOf(known: KnownSlot): number {
  return (isToldByReport(known) ? known.record?.summary?.failed : known.record?.stores) ?? 0;
}

function isToldByReport({ record, state }: KnownSlot): boolean {
  return state === 'running' || isSummarized(record!);
}

/** Checks the stores of the slot's report. If its latest round ended without one, it checks the whole roster too. */
export async function checkSlot(job: DeployedJob, slot: KnownSlot, known: Confirmed): Promise<SlotCheck> {
  const record = slot.record!;
  const reported = await stillFailed(job, record, known);
  if (isToldByReport(slot)) return reported;
  const round = roundsOf(job, record);
  const failures = new Map(reported.failures.map((failure) => [keyOf(failure), failure]));
  let leftOthers = !record.rosterKey;
  // A force takes back outcomes, so a stale one proves nothing.
  const trustStale = round.redo ? undefined : isDoneInSlot;
  const roster = await readStores(job.files, record.rosterKey);
  for await (const standing of readStandings(job, roster, round, trustStale)) {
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
  const reported = Array.from(await readLines<FailedStore>(job.files, slot.summary?.reportKey), (line) => ({
    id: line.storeId,
    failure: failureInReport(slot, line),
  }));
  const confirmed = lookUpRecords(job, reported, {
    question: ({ failure }) =>
      failure.kind === 'rejected' || known.has(keyOf(failure)) ? undefined : { period: failure.period },
    visit: ({ failure }, record) =>
      known.get(keyOf(failure)) ??
      confirmFailure(record, failure, job) ??
      leftOwnRunUndone(record, failure, job),
  });
  const found = await toArray(confirmed);
  return { failures: found.filter((one) => typeof one === 'object'), leftOthers: found.includes(true) };
}

function failureInReport({ slot, summary, executionArn }: SlotRecord, line: FailedStore): Failure {
  const { storeId, label, error = CUT_OFF, attempts, child = executionArn } = line;
  const kind = line.rejected ? 'rejected' : !line.period && summary?.indexed ? 'invalid' : 'failed';
  const period = kind === 'failed' ? upgradePeriod(line.period ?? periodOf(slot)) : undefined;
  return { storeId, label, kind, period, slot, error, attempts, executionArn: child };
}

/**
 * How each of the stores stands in the round, by its own record.
 * @param trustStale Whether an eventually consistent read is good enough for this answer. By default none is.
 */
export function readStandings<Store extends RosterStore>(
  job: DeployedJob,
  stores: Iterable<Store>,
  round: SlotRounds,
  trustStale?: (state: StoreInSlot['state']) => boolean,
): AsyncGenerator<StoreInSlot & { store: Store; record: StoreRecord }> {
  return lookUpRecords(job, stores, {
    question: (store) => questionFor(store, round),
    trustStale:
      trustStale && ((store, record) => trustStale(standingInSlot(record, store, round, job).state)),
    visit: (store, record) => ({ ...standingInSlot(record, store, round, job), store, record }),
  });
}
