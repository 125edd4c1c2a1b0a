import { DAY, formatTime } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { startExecution } from '../aws/executions.ts';
import { checkPeriod, checkStoreId, throwIfRefusal, UsageError } from '../errors.ts';
import { recordDone } from './action-record.ts';
import { follow, type Following, type Outcome } from './follow.ts';
import { refuseIfPaused } from './pause.ts';

/** Which run of the store is meant. */
interface RunStoreOptions extends Following {
  /** Its latest slot up to this time, in epoch milliseconds. @default now */
  readonly at?: number | undefined;
  /** Its period with this ID, or the one that holds this date in the store's own zone. */
  readonly period?: string | undefined;
  /** Runs it again even if it has succeeded. */
  readonly force?: boolean | undefined;
}

/**
 * Runs one store, named by its ID or label, for its latest slot or the given period, and waits for it.
 * @throws UsageError when the job does not select the store, or the period cannot be run.
 */
export async function runStore(
  job: DeployedJob,
  given: unknown,
  options: RunStoreOptions = {},
): Promise<Outcome> {
  const storeId = checkStoreId(given);
  const { force } = options;
  const period = options.period === undefined ? undefined : checkPeriod(options.period);
  const at = options.at === undefined ? undefined : new Date(options.at).toISOString();
  refuseFuture(job, options);
  await refuseIfPaused(job);
  const detail = [period ?? at, force && 'forced'].filter(Boolean).join(', ') || undefined;
  // Only the workflow can tell which store is meant, and whether it may run.
  const onFound =
    job.intent && ((found: string) => recordDone(job, { action: 'runStore', storeId: found, detail }));
  const round = await startExecution(job, 'store', { storeId, at, period, force });
  const outcome = await follow(job, round, { ...options, onFound });
  throwIfRefusal(outcome.error);
  return outcome;
}

/** The workflow would refuse too, but only after it has asked the database for the store's zone. */
function refuseFuture({ clock }: DeployedJob, { at, period = '' }: RunStoreOptions): void {
  const now = clock.now();
  const time = at ?? Date.parse(period.slice(0, 10));
  // Within a day it may be the present already in that zone.
  if (time > now + DAY) {
    const asked = at === undefined ? period : formatTime(at);
    throw new UsageError(`${asked} is in the future. Choose a time up to ${formatTime(now)}.`);
  }
}
