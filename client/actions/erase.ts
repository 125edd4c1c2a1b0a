import { ambiguousLabel } from '../../ledger/store/index.ts';
import type { EraseAnswer, EraseRefusal } from '../../tasks/for-client.ts';
import { eraseFunctionName } from '../../workflows/job/index.ts';
import { backOff, DAY, formatTime, SECOND } from '../../workflows/schedule/index.ts';
import type { DeployedJob, NamedJob } from '../aws/deployed-job.ts';
import { invoke } from '../aws/invoke.ts';
import { checkStoreId, OperationError, UsageError } from '../errors.ts';
import { signatureOf } from './action-record.ts';

/** Something about an erased store that Daywheel cannot delete. */
export interface LeftToExpire {
  readonly what: string;
  /** When it is gone at the latest, in ISO 8601. The logs have none here, since they follow `logRetention`. */
  readonly goneBy?: string | undefined;
}

/** A store that has been erased, or would be. */
export interface Erased {
  readonly job: string;
  readonly storeId: string;
  /** How many items the ledger had for it. */
  readonly items: number;
  /** Under `periods: 'each'`, the periods that it owed and now never runs. */
  readonly forgiven: number;
  /** Whether the end of its last settled or forgiven period stays, under a hash of its ID, so that it cannot be billed twice. */
  readonly keptCursor: boolean;
  readonly leftToExpire: LeftToExpire[];
}

/** AWS's own limits, in days. */
const KEPT = { executions: 90, backups: 35, messages: 14 };

/** How often to ask while another store is being erased. */
const MAX_TRIES = 10;

/**
 * Removes the store's record, runs, results, errors, label and cache entries. A store that has none is no error.
 * @throws OperationError while the job's source still gives the store, or anything in flight could write it again.
 */
export async function eraseStore(
  job: DeployedJob | NamedJob,
  given: unknown,
  { dryRun }: { dryRun?: boolean | undefined } = {},
): Promise<Erased> {
  const storeId = checkStoreId(given);
  // The erase function exists only if some app has been granted it.
  const name =
    'selectFunction' in job ? (job.eraseFunction ?? job.selectFunction) : eraseFunctionName(job.name);
  const by = dryRun ? undefined : await signatureOf(job);
  const ask = (): Promise<EraseAnswer> =>
    invoke<EraseAnswer>(job, name, { action: 'erase', storeId, dryRun, by }, 'erase the store');
  let answer = await ask();
  for (let tries = 1; answer.outcome === 'busy' && tries < MAX_TRIES; tries++) {
    await backOff(job.clock, SECOND, tries, 10 * SECOND);
    answer = await ask();
  }
  if (answer.outcome === 'ambiguous') throw new UsageError(ambiguousLabel(storeId, answer.ids));
  if (answer.outcome !== 'erased') {
    throw new OperationError(`The store ${JSON.stringify(storeId)} ${reasonFor(answer, job)}`);
  }
  const { items, forgiven, keptCursor } = answer;
  const leftToExpire = whatIsLeft(job, answer.slotsKeptFor);
  return { job: job.name, storeId: answer.storeId, items, forgiven, keptCursor, leftToExpire };
}

function reasonFor(refusal: EraseRefusal, { name }: NamedJob): string {
  if (refusal.outcome === 'stopped') {
    return (
      'is in an execution that was stopped, and a redrive of that would bring it back. ' +
      `Redrive ${refusal.executionArn} and let it end, or try again 14 days after it was stopped.`
    );
  }
  return {
    stillSelected: `is still among the stores of ${name}, so it would come back. Remove it from the job's source first.`,
    running: 'is running, or may be in an execution that is. Try again when that has ended.',
    requested:
      'has a request for a run that is still pending. Try again when that has been served or dropped.',
    hookPending: 'has a failure that onFailure is still to be told of. Try again when that call has ended.',
    busy: 'must wait for the erasure of another store, which takes 15 minutes at most. Try again then.',
  }[refusal.outcome];
}

function whatIsLeft({ clock }: NamedJob, slotsKeptFor: number): LeftToExpire[] {
  // S3 and DynamoDB may take a few days to delete what has expired.
  const inDays = (days: number): string => formatTime(clock.now() + (Math.ceil(days) + 3) * DAY);
  return [
    {
      what: "Its ID in slots' rosters and summaries, and any cache entries that Daywheel 0.1 wrote for it",
      goneBy: inDays(slotsKeptFor / DAY),
    },
    {
      what: "Its ID, label and errors in Step Functions' execution histories, and its ID in their copies in S3",
      goneBy: inDays(KEPT.executions),
    },
    { what: 'Its ID in any message for a request that is still in a queue', goneBy: inDays(KEPT.messages) },
    { what: "Its items in the ledger's point-in-time backups", goneBy: inDays(KEPT.backups) },
    { what: "Its lines in the job's log, for as long as logRetention says" },
  ];
}
