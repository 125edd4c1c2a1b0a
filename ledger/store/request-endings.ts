import { jobSchedule } from '../../workflows/schedule/index.ts';
import {
  hasRequest,
  isOnDemand,
  openRunOnDemand,
  periodOfRequest,
  requestedAt,
  unservedAfter,
  type RequestedRecord,
} from '../kinds/requested.ts';
import { storeKey } from '../table/keys.ts';
import type { Ledger } from '../table/table.ts';
import { runNeedingAction } from './failures.ts';
import { readRecord } from './read-record.ts';
import { recordToItem } from './record-item.ts';
import type { StoreRecord } from './record.ts';
import { roundOfRequest } from './request-changes.ts';
import { errorOf, isUnfinished, type ErrorInfo } from './run.ts';
import { failRun, takeUpRun, unselectRun, withRun } from './transitions.ts';
import { keepsChanging, MAX_WRITE_TRIES, saveRecord } from './write-record.ts';

/** The attributes that a record has when nothing but requests has written it. */
const LEFT_BY_REQUESTS = new Set(['pk', 'sk', 'v', 'rev', 'mark', 'released', 'request', 'open']);

/** Whether only requests tell of the store. Its name may then be a label, a mistake, or that of a store that was erased. */
export function isOnlyRequested(record: StoreRecord): boolean {
  const isEmpty = (value: unknown): boolean =>
    value === undefined || value === '' || (Array.isArray(value) && value.length === 0);
  return (
    record.runs.every((run) => isOnDemand(run) && run.codes.length === 0) &&
    Object.entries(recordToItem(record)).every(
      ([name, value]) => LEFT_BY_REQUESTS.has(name) || isEmpty(value),
    )
  );
}

/** Records an error that kept the request's run from being tried as a failed run, which a later success replaces. */
export function withFailedStart(
  { settings, clock }: Ledger,
  record: RequestedRecord,
  error: ErrorInfo,
): StoreRecord {
  const own = periodOfRequest(record, record.schedule ?? jobSchedule(settings), clock.now());
  const round = roundOfRequest(record.request, own, settings);
  // A new run would take the place of an earlier one, whose checkpoint would then be lost.
  const open = openRunOnDemand(record);
  const period = open && isUnfinished(open) && open.checkpoint ? open.period : own;
  const run = failRun(takeUpRun(record, period, round, clock.now()), round, error);
  return { ...withRun(record, run, round.slot), request: unservedAfter(record.request, own.requested) };
}

/**
 * Takes out the requests that were due by the time at which the source did not give the store.
 * A record that only they had made is deleted.
 */
export async function dropRequest(ledger: Ledger, storeId: string, hop: number, time: number): Promise<void> {
  for (let tries = 0; tries < MAX_WRITE_TRIES; tries++) {
    const record = await readRecord(ledger, storeId);
    if (!hasRequest(record) || (record.request.hop ?? 0) !== hop || record.lease) return;
    const request = unservedAfter(record.request, time);
    const { revision } = record;
    const written =
      !request && isOnlyRequested(record)
        ? await ledger.table.delete(storeKey(storeId, 'record'), '#rev = :revision', { values: { revision } })
        : await saveRecord(ledger, { ...record, request, runs: withoutOpenRun(record) });
    if (written) return;
  }
  throw keepsChanging(storeId);
}

/** A run that has a checkpoint stays, though not as a failure, in case the store comes back. */
function withoutOpenRun({ runs }: StoreRecord): StoreRecord['runs'] {
  return runs.flatMap((run) => {
    if (!isOnDemand(run) || !isUnfinished(run)) return run;
    return run.checkpoint ? unselectRun({ ...run, status: 'waiting' }) : [];
  });
}

/**
 * What became of the request that was accepted at `at`, and that a run serves if it begins at or after `after`.
 * @returns Its error, how its run ended, or that it was dropped because the source did not give the store. Undefined while it is pending.
 */
export function howRequestEnded(
  record: StoreRecord,
  { after, at }: { readonly after: number; readonly at: number },
): ErrorInfo | 'succeeded' | 'skipped' | 'needsAction' | 'dropped' | undefined {
  const { request, runs, windowEnd = 0 } = record;
  const failed = runs.findLast((run) => run.status === 'failed' && run.at > at);
  // A request for a store that the source has never given goes on after its failure, until the source answers.
  const goesOn = failed !== undefined && request?.redrivenAt !== undefined && request.stalls !== undefined;
  if (request && request.after <= after && !goesOn) return undefined;
  const own = runs.findLast((run) => requestedAt(run) >= after);
  if (own?.status === 'failed') return own.error;
  if (own?.status === 'succeeded' || own?.status === 'skipped') return own.status;
  if ((runNeedingAction(record)?.at ?? -Infinity) >= at) return 'needsAction';
  if (request) return undefined;
  return windowEnd >= after ? 'succeeded' : (errorOf(failed) ?? 'dropped');
}
