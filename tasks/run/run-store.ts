import type { Logger } from '@aws-lambda-powertools/logger';
import { lockStore, unlockStore } from '../../ledger/job/index.ts';
import {
  Claim,
  claimStore,
  errorOf,
  expireOwedSteps,
  isFinished,
  isOnDemand,
  needsAction,
  ownPeriod,
  runIn,
  takeUpRun,
  usageIn,
  withDetails,
  withResyncDone,
  withRun,
  workedOn,
  type DueState,
  type Lease,
  type Run,
  type StoreRecord,
  type WaitingRun,
} from '../../ledger/store/for-tasks.ts';
import { isPastLateness } from '../../workflows/job/index.ts';
import { newToken } from '../../workflows/schedule/index.ts';
import { warnOf } from '../shared/error-info.ts';
import { ledgerUnavailable } from '../shared/refusals.ts';
import type { RosterStore } from '../shared/store-lists.ts';
import { attemptRun } from './attempt-run.ts';
import type { HandlerResult } from './call-handler.ts';
import { runAfter } from './retry-policy.ts';
import type { Log, Task } from './task.ts';

/** The run as the attempt left it, which is written unless the lease was lost. Or else, why the handler was not called. */
export type RunEnd = Run | Exclude<DueState, 'due'>;

/** Claims a store, calls its handler and records what happened. */
export async function runStore(task: Task, store: RosterStore): Promise<RunEnd> {
  const { services, round } = task;
  const { clock, group } = services;
  const period = ownPeriod(store, round);
  // A store that owes several periods has its task to itself, but only the first of them has all of its time.
  const alone = task.holder.alone && !task.hasCalled;
  const lease: Lease = {
    ...task.holder,
    alone,
    token: newToken(clock),
    startedAt: clock.now(),
    period,
    round,
  };
  if (!group) return runUnderLease(task, store, lease);
  try {
    const isLocked = await lockStore(group, store.id, lease).catch(ledgerUnavailable);
    return isLocked ? await runUnderLease(task, store, lease) : 'locked';
  } finally {
    // A lock that cannot be released runs out with its lease.
    const warn = warnOf(() => services.logger, "Could not release the group's lock", { storeId: store.id });
    await unlockStore(group, store.id, lease).catch(warn);
  }
}

async function runUnderLease(task: Task, store: RosterStore, lease: Lease): Promise<RunEnd> {
  const { services, round } = task;
  const { clock, settings } = services;
  const { period } = lease;
  const claim = await claimStore(services, store.id, lease).catch(ledgerUnavailable);
  if (!(claim instanceof Claim)) return claim;

  const begun = takeUpRun(claim.record, period, round, clock.now());
  const hadRun = runIn(claim.record, period) !== undefined;
  const attemptNumber = usageIn(begun, round).attempts + 1;
  const persistentKeys = { storeId: store.id, period: period.id, attempt: attemptNumber };
  // Making a logger takes a good part of a short run's time, and most runs write no line.
  let child: Logger | undefined;
  const log = (): Logger => (child ??= services.logger.createChild({ persistentKeys }));
  const attempt = isTooLate(task, begun) ? undefined : await attemptRun(task, store, claim, begun, log);

  let run: Run = begun;
  const finish = (record: StoreRecord): StoreRecord => {
    const before = takeUpRun(record, period, round, clock.now());
    run = attempt
      ? runAfter(workedOn(before, lease), attempt, { round, alone: task.holder.alone }, settings)
      : { status: 'expired', period, at: before.at, codes: before.codes };
    const next = withRun(withDetails(record, store, round), run, round.slot);
    return run.status === 'succeeded' ? withResyncDone(next, attempt?.doesResyncOf) : next;
  };
  const committed = await claim.release(finish).catch(ledgerUnavailable);
  logOutcome(log, run, attempt?.result, task);
  if (committed && isFinished(run) && (attempt?.usedSteps || hadRun)) {
    await expireOwedSteps(services, store.id, period).catch(
      warnOf(log, 'Could not give the steps their expiry'),
    );
  }
  return run;
}

/** Work that has reached a checkpoint has started in time, and a force is an operator's order to run however late. */
function isTooLate({ services, round }: Task, { at: now, checkpoint, rounds, period }: WaitingRun): boolean {
  if (isOnDemand({ period })) return false;
  const isUnderWay = checkpoint !== undefined && round.key in rounds;
  return isPastLateness(services.settings, round.slot, now) && !isUnderWay && !round.redo?.force;
}

/** Writes the one line that says how an attempt ended. A pack's plain successes share one line instead. */
function logOutcome(
  log: Log,
  run: Run,
  result: HandlerResult | undefined,
  { holder: { alone }, loggedStacks }: Pick<Task, 'holder' | 'loggedStacks'>,
): void {
  const stack = result?.kind === 'threw' ? stackOf(result.error) : undefined;
  if (run.status === 'succeeded') {
    if (run.result && 'dropped' in run.result) {
      log().warn('Store succeeded, but its result was not kept', { why: run.result.dropped });
    } else if (alone) log().info('Store succeeded');
  } else if (run.status === 'skipped') log().info('Store skipped', { reason: run.reason });
  else if (run.status === 'expired') log().error('Store expired');
  else if (run.status === 'failed') log().error('Store failed', { error: run.error, stack });
  else if (needsAction(run)) log().warn('Store needs action', { error: errorOf(run) });
  else if (result?.kind === 'threw') {
    // In an outage every store throws from the same place, and the stacks would be a third of that day's bill.
    log().warn('Store will be tried again', {
      error: errorOf(run),
      ...(!loggedStacks.has(stack) && { stack }),
    });
    loggedStacks.add(stack);
  } else if (run.status === 'waiting') log().info('Store will go on later', { why: run.why });
}

function stackOf(error: unknown): unknown {
  try {
    return (error as Error).stack;
  } catch {
    return undefined;
  }
}
