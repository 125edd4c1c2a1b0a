import {
  checkRetention,
  forgottenBefore,
  readJobState,
  trialOf,
  type JobState,
} from '../../ledger/job/index.ts';
import { WorkflowError } from '../../workflows/job/index.ts';
import { describeError } from '../shared/error-info.ts';
import type { ExecutionRound } from '../shared/round-state.ts';
import { haltedError, ledgerUnavailable, pausedError } from '../shared/refusals.ts';
import type { JobServices } from '../shared/services.ts';
import type { RosterStore } from '../shared/store-lists.ts';

/**
 * Repeats Select bucket's checks of billing, retention and the pause, since the redrive of an aborted execution goes straight back into its Map.
 * @returns False if a version that is on trial has been deployed since the pass's stores were chosen.
 * @throws PastRetention, JobHalted or JobPaused.
 */
export async function checkRound(
  services: JobServices,
  round: ExecutionRound,
  stores: readonly RosterStore[],
): Promise<boolean> {
  const jobState = await readJobState(services.table).catch(ledgerUnavailable);
  if (jobState.billingHalt) throw haltedError(jobState.billingHalt);
  if (round.redo?.force) {
    // Only its row of history says that a run is this force's own, and a store with no row would be forced again.
    const keptFrom = forgottenBefore(services, jobState);
    for (const { period } of stores) checkRetention(round, keptFrom, period);
  }
  await refuseRedriveInPause(services, round, jobState);
  return round.chosenFor === services.codeVersion || !trialOf(services, jobState);
}

/** A pause lets a round that has begun go on, and only Step Functions can tell its children from a redrive's. */
async function refuseRedriveInPause(
  { settings, describeExecution }: JobServices,
  { executionArn, redriveCount }: ExecutionRound,
  { pausedAt }: JobState,
): Promise<void> {
  if (pausedAt === undefined) return;
  const paused = pausedError(settings.jobName, pausedAt);

  const execution = await describeExecution(executionArn).catch((error: unknown) => {
    const why = `Step Functions did not say whether this round may go on (${describeError(error).message}).`;
    throw new WorkflowError('JobPaused', `${why} ${paused.message}`);
  });
  // Just after a redrive the answer may still be the old one, which says ABORTED.
  if (execution.status !== 'RUNNING' || (execution.redriveCount ?? 0) > redriveCount) throw paused;
}
