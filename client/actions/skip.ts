import type { SkipAnswer } from '../../ledger/store/index.ts';
import { resolveStoreId } from '../../tasks/for-client.ts';
import { formatTime } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { invoke } from '../aws/invoke.ts';
import { checkPeriod, checkStoreId, OperationError, UsageError } from '../errors.ts';
import { recordDone } from './action-record.ts';

/** A period that has been written off, or would be. */
export interface Skipped {
  readonly job: string;
  readonly storeId: string;
  readonly period: string;
  readonly start: string;
  readonly end: string;
  /** The source no longer gives the store, so all that it owes after this period goes with it. */
  readonly closed: boolean;
}

/** Which period to write off. */
export interface SkipOptions {
  /** The ID of the oldest period that the store owes. */
  readonly period: string;
  /** Kept in the store's history. */
  readonly reason?: string | undefined;
  readonly dryRun?: boolean | undefined;
}

/** Under `periods: 'each'`, settles a store's oldest owed period without running it. */
export async function skipPeriod(
  job: DeployedJob,
  given: unknown,
  { period, reason, dryRun }: SkipOptions,
): Promise<Skipped> {
  const storeId = await resolveStoreId(job, checkStoreId(given));
  const event = { action: 'skip', storeId, period: checkPeriod(period), reason, dryRun } as const;
  const answer = await invoke<SkipAnswer>(job, job.selectFunction, event, 'skip the period');
  const store = `The store ${JSON.stringify(storeId)}`;
  switch (answer.outcome) {
    case 'skipped': {
      const { id, start, end } = answer.period;
      const { closed } = answer;
      const detail = closed ? `${id}, and all after it` : id;
      if (!dryRun) await recordDone(job, { action: 'skip', storeId, detail });
      return { job: job.name, storeId, period: id, start: formatTime(start), end: formatTime(end), closed };
    }
    case 'notNext':
      throw new UsageError(
        `${store} must settle its periods in order, and its oldest is ${answer.next.id}, not ${JSON.stringify(period)}. Skip or run that one first.`,
      );
    case 'owesNothing':
      throw new UsageError(
        `${store} owes no period that has ended. Only a job with periods: 'each' has any to write off.`,
      );
    case 'running':
      throw new OperationError(`${store} is running. Try again when that attempt has ended.`);
  }
}
