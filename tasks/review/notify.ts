import pMap from 'p-map';
import { readJobState } from '../../ledger/job/index.ts';
import { amendRecord, isOnDemand, withTold, type RunPeriod } from '../../ledger/store/for-tasks.ts';
import { digest } from '../../ledger/table/index.ts';
import { groupBy, inBatches } from '../../workflows/collections.ts';
import { machineBeside } from '../../workflows/job/index.ts';
import { startHooks, type FailureNotice } from '../hooks/start-hooks.ts';
import { MAX_LISTED_STORES, type ExecutionInput } from '../open/execution-input.ts';
import { scopeOf } from '../scopes/scope.ts';
import { writeLines } from '../shared/files.ts';
import { newFileKey, type ExecutionRef, type RoundState, type StepEvent } from '../shared/round-state.ts';
import type { ControlServices } from '../shared/services.ts';

// Each of these only starts an execution, so neither a hook nor a follower holds up the slot's verdict.

/** Has `onFailure` told of the runs that this pass has found failed. A notice is null if its store has been erased. */
export async function notifyFailures(
  services: ControlServices,
  { state, execution }: StepEvent<RoundState>,
  given: readonly (FailureNotice | null)[],
): Promise<void> {
  const found = given.filter((notice) => notice !== null);
  if (found.length === 0) return;
  const distinct = new Map(found.map((notice) => [`${notice.failedInARow} ${notice.storeId}`, notice]));
  const notices = [...distinct.values()];
  const key = newFileKey(services.clock, state.round, 'notices.jsonl');
  await writeLines(services.files, key, notices);
  // A retry of Review results may find other failures than the first try did, and those need calls of their own.
  const name = `failures-${state.round.key}-${digest([...distinct.keys()].join('\0'))}`;
  await startHooks(services, execution, name, { hook: 'onFailure', failures: { key } });
  const latest = new Map(notices.map(({ storeId, failedInARow }) => [storeId, failedInARow]));
  // The next slot to visit a store tells `onFailure` of whatever has not been noted here.
  const noteTold = ([storeId, count]: [string, number]): Promise<unknown> =>
    amendRecord(services, storeId, {}, (record) => withTold(record, count));
  await pMap(latest, noteTold, { concurrency: 25 });
}

/** The name of the execution that a leader's round starts in each follower when it ends. */
export function followerExecutionName(roundKey: string): string {
  return `after-${roundKey}`;
}

/**
 * Starts each follower on the stores of this round.
 * @param early Set while the round is still going, so that a slow store does not keep the others from the follower.
 */
export async function startFollowers(
  services: ControlServices,
  { state, execution }: StepEvent<RoundState>,
  early?: 'early',
): Promise<void> {
  if (services.followers.length === 0) return;
  const { slot, round, pass } = state;
  const { forceBefore, ...named } = await scopeOf(state).forFollowers(services, state);
  if (named.stores?.length === 0) return;
  const input: ExecutionInput = {
    at: slot.time,
    buckets: slot.buckets,
    trigger: 'leader',
    scheduled: state.unattended && (await readJobState(services.table)).firstSlot !== undefined,
    force: forceBefore === undefined ? undefined : new Date(forceBefore).toISOString(),
    ...named,
  };
  const name = followerExecutionName(early ? `${round.key}-${pass.number}` : round.key);
  await startEach(services, execution.stateMachineArn, name, input);
}

/** A run that has succeeded after its own slot had ended. */
export interface CarriedRun {
  readonly storeId: string;
  readonly period: RunPeriod;
  /** The end of its window, which is the start of its own slot. */
  readonly until: number;
}

/** The followers have been waiting for those runs in their own periods. A run on demand is not followed. */
export async function startFollowersOfCarried(
  services: ControlServices,
  { stateMachineArn }: Pick<ExecutionRef, 'stateMachineArn'>,
  runs: readonly CarriedRun[],
): Promise<void> {
  const followed = runs.filter((run) => !isOnDemand(run));
  for (const alike of groupBy(followed, ({ period, until }) => `${period.id} ${until}`).values()) {
    const [period, at] = [alike[0]!.period.id, new Date(alike[0]!.until).toISOString()];
    for (const batch of inBatches(alike, MAX_LISTED_STORES)) {
      const stores = batch.map(({ storeId }) => storeId);
      const name = followerExecutionName(`carried-${digest(JSON.stringify([period, stores]))}`);
      await startEach(services, stateMachineArn, name, { trigger: 'leader', at, stores, period });
    }
  }
}

async function startEach(
  services: ControlServices,
  stateMachineArn: string,
  name: string,
  input: ExecutionInput,
): Promise<void> {
  const { followers, startExecution, logger } = services;
  for (const follower of followers) {
    await startExecution(machineBeside(stateMachineArn, follower), name, input).catch((error: Error) => {
      // A follower in another stack is deployed after its leader.
      if (error.name !== 'StateMachineDoesNotExist') throw error;
      logger.warn('A follower is not deployed yet', { follower });
    });
  }
}
