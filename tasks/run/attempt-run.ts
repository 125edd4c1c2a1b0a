import {
  Claim,
  idempotencyKeyOf,
  isPaused,
  jobPeriodOf,
  planWork,
  takeUpRun,
  usableCheckpoint,
  usageIn,
  withRun,
  workedOn,
  type StoreRecord,
  type WaitingRun,
} from '../../ledger/store/for-tasks.ts';
import { checkpointVersionOf } from '../../workflows/job/index.ts';
import { jobSchedule } from '../../workflows/schedule/index.ts';
import { hideSecret } from '../../workflows/secrets/index.ts';
import { warnOf } from '../shared/error-info.ts';
import type { RosterStore } from '../shared/store-lists.ts';
import { callHandler } from './call-handler.ts';
import { Checkpoints, type Reached } from './checkpoints.ts';
import { OnceSteps } from './once.ts';
import { withReached, type Attempt } from './retry-policy.ts';
import { storeProgress } from './stored-values.ts';
import type { Log, Task } from './task.ts';
import { Throttles } from './throttles.ts';

/** Calls the handler under the claim. It writes nothing to the record but checkpoints and progress. */
export async function attemptRun(
  task: Task,
  store: RosterStore,
  claim: Claim,
  begun: WaitingRun,
  log: Log,
): Promise<Attempt> {
  const { services, job, round, pace } = task;
  const { clock, settings, codeVersion } = services;
  const { period, alone } = claim.lease;
  const used = usageIn(begun, round);
  const version = checkpointVersionOf(job, codeVersion);
  const resumed = usableCheckpoint(claim.record, begun, round, version);
  if (begun.checkpoint && begun.checkpoint.version !== version) {
    log().info('Store starts afresh, since other code made its checkpoint');
  }

  const { window, isResync } = planWork(claim.record, begun, resumed);
  // Any run is cut short by a resync that comes after it began. Only one whose window reaches far enough does the resync.
  const latestResyncAt = claim.record.resync?.at;
  const doesResyncOf = isResync && latestResyncAt;
  const resyncAt = doesResyncOf ?? begun.resyncAt;
  const start = {
    checkpoint: resumed,
    isFurther: false,
    progress: begun.checkpoint && !resumed ? undefined : begun.progress,
  };
  const save = async (reached: Reached): Promise<void> => {
    const change = (record: StoreRecord): StoreRecord => {
      const run = workedOn(takeUpRun(record, period, round, clock.now()), claim.lease);
      return withRun(record, withReached(run, round, { ...reached, window, resyncAt }), round.slot);
    };
    await claim.save(change).catch(warnOf(log, 'Could not save a checkpoint'));
  };
  const scope = { ...window, version, afterResync: latestResyncAt, isResync };
  const checkpoints = new Checkpoints(clock, scope, start, save);
  // A resync does the period's work again, so the steps of its earlier attempts must not stand in for its own.
  const stepsPeriod = resyncAt ? { ...period, id: `${period.id}+resync${resyncAt}` } : period;
  const steps = new OnceSteps(services, { storeId: store.id, period: stepsPeriod }, log);
  const schedule = store.schedule ?? jobSchedule(settings);
  let hasWarned = false;
  const context = {
    storeId: store.id,
    label: store.label,
    period: jobPeriodOf(period, schedule),
    timeZone: schedule.timeZone,
    since: window.since === undefined ? undefined : new Date(window.since),
    until: new Date(window.until),
    resync: isResync === true,
    attempt: used.attempts + 1,
    idempotencyKey: idempotencyKeyOf(settings.jobName, store.id, period, resyncAt),
    checkpoint: resumed && JSON.parse(resumed.json),
    cache: task.cache.forStore(store.id, log),
    once: steps.once,
    hide: hideSecret,
    progress(given: unknown): void {
      const { progress, mistakes } = storeProgress(given);
      checkpoints.report(progress);
      // A loop that makes the mistake once makes it on every page.
      if (mistakes.length === 0 || hasWarned) return;
      hasWarned = true;
      log().warn('progress left out a value', { why: mistakes.join(' ') });
    },
  };

  const startedAt = clock.now();
  const overAt = startedAt + settings.maxDuration - used.ms;
  // A run that has checkpoints stops at the next one, and so loses no step to `maxDuration`.
  const stopAt = resumed ? pace.stopAt : Math.min(pace.stopAt, overAt);
  const turns = new Throttles(task.rateLimits, stopAt);
  // Each save of a checkpoint merges what others have written, which is how the task hears of a pause or a resync.
  const isToStop = (): boolean =>
    clock.now() >= overAt ||
    isPaused(claim.record, clock.now()) ||
    claim.record.resync?.at !== latestResyncAt;

  task.hasCalled = true;
  const result = await callHandler({ task, turns, checkpoints, alone, stopAt, isToStop, context, log });
  if (result.kind === 'turnedAway') task.limitIsFull = true;
  const ms = Math.max(0, clock.now() - startedAt - turns.queuedMs);
  await Promise.all([checkpoints.close(), steps.finish()]);
  return { ...checkpoints.reached, result, window, resyncAt, ms, usedSteps: steps.used, doesResyncOf };
}
