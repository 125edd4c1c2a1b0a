import { haltOf, readJobState } from '../../ledger/job/index.ts';
import { howRequestEnded, isPaused, readRecord, type ErrorInfo } from '../../ledger/store/index.ts';
import { notSelected, type Receipt } from '../../tasks/for-client.ts';
import { SECOND } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { OperationError } from '../errors.ts';
import { stateOf, type Following, type Outcome } from './follow.ts';

/** What became of a request: its error, or how its run ended. One for a paused store stays pending. */
type Ending = ErrorInfo | 'succeeded' | 'skipped' | 'paused' | 'needsAction';

/**
 * Waits until a request has been served, or cannot be until a person acts.
 * @throws OperationError if the whole job is paused or halted meanwhile.
 */
export async function awaitRequest(
  job: DeployedJob,
  receipt: Receipt,
  { signal }: Following = {},
): Promise<Outcome> {
  const { clock, connection } = job;
  const [shortest, longest] = connection.local ? [50, 250] : [500, 2 * SECOND];
  for (const startedAt = clock.now(); ;) {
    await clock.sleep(Math.min(longest, shortest + (clock.now() - startedAt) / 10), signal);
    const record = await readRecord(job, receipt.storeId);
    const ending = howRequestEnded(record, receipt);
    if (ending === 'dropped') {
      const error = { name: 'StoreNotSelected', message: notSelected(record.storeId) };
      return requestOutcome(job, receipt.storeId, error, startedAt);
    }
    if (ending) return requestOutcome(job, receipt.storeId, ending, startedAt);
    if (record.lease) continue;
    if (isPaused(record, clock.now())) return requestOutcome(job, receipt.storeId, 'paused', startedAt);
    await refuseIfStopped(job);
  }
}

async function refuseIfStopped(job: DeployedJob): Promise<void> {
  const state = await readJobState(job.table);
  const halt = haltOf(job, state);
  if (state.pausedAt === undefined && !halt) return;
  throw new OperationError(
    `${job.name} ${halt ? 'has halted' : 'is paused'}, so the run is not done. Its request is kept, and is served once the job goes on.`,
  );
}

/** A request's end, told as a round's is. */
export function requestOutcome(
  { clock }: DeployedJob,
  storeId: string,
  ending: Ending,
  startedAt: number,
): Outcome {
  const error = typeof ending === 'string' ? undefined : ending;
  const counts = typeof ending === 'string' ? { [ending]: 1 } : {};
  return {
    storeId,
    onDemand: true,
    state: stateOf({ storeId, error, ...counts }),
    succeeded: 0,
    skipped: 0,
    failed: Number(error !== undefined),
    ...counts,
    alreadyDone: 0,
    error,
    durationMs: clock.now() - startedAt,
    // A request has no execution.
    executionArn: '',
    redriveCount: 0,
  };
}
