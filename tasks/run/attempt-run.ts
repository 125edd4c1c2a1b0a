import { hash } from 'node:crypto';
import { shareOfPeriod } from '../../ledger/kinds/cut-periods.ts';
import { kindOf } from '../../ledger/kinds/kinds.ts';
import { isOwed } from '../../ledger/kinds/owed.ts';
import { usableCheckpoint } from '../../ledger/store/carry-over.ts';
import { Claim } from '../../ledger/store/claim.ts';
import type { StoreRecord } from '../../ledger/store/record.ts';
import { resyncWindow } from '../../ledger/store/resync.ts';
import {
  usageIn,
  type Checkpoint,
  type RunPeriod,
  type WaitingRun,
  type Window,
} from '../../ledger/store/run.ts';
import { isPaused } from '../../ledger/store/store-pause.ts';
import { takeUpRun, withRun, workedOn } from '../../ledger/store/transitions.ts';
import { checkpointVersionOf, type JobPeriod } from '../../workflows/job/job.ts';
import { dateAt, dateText } from '../../workflows/schedule/local-time.ts';
import { isDateId, toPeriod } from '../../workflows/schedule/periods.ts';
import { jobSchedule, type Schedule } from '../../workflows/schedule/schedule.ts';
import { hideSecret } from '../../workflows/secrets/known-secrets.ts';
import { describeError } from '../shared/error-info.ts';
import type { RosterStore } from '../shared/store-lists.ts';
import { callHandler } from './call-handler.ts';
import { Checkpoints, type Reached } from './checkpoints.ts';
import { Steps } from './once.ts';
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
  const { clock, settings, codeVersion, strays } = services;
  const { period, alone } = claim.lease;
  const used = usageIn(begun, round);
  const version = checkpointVersionOf(job, codeVersion);
  const resumed = usableCheckpoint(claim.record, begun, round, version);
  if (begun.checkpoint && begun.checkpoint.version !== version) {
    log().info('Store starts afresh, since other code made its checkpoint');
  }

  const { window, isResync } = planWork(claim.record, begun, resumed);
  const afterResync = claim.record.resync?.at;
  const resyncAt = isResync && afterResync;
  const start = {
    checkpoint: resumed,
    progressed: false,
    progress: begun.checkpoint && !resumed ? undefined : begun.progress,
  };
  const checkpoints = new Checkpoints(
    clock,
    { ...window, version, afterResync, isResync },
    start,
    (reached) =>
      saveReached(task, claim, window, reached).catch((error: unknown) => {
        log().warn('Could not save a checkpoint', { error: describeError(error) });
      }),
  );
  // A resync does the period's work again, so the steps of its earlier attempts must not stand in for its own.
  const stepsPeriod = resyncAt ? { ...period, id: `${period.id}+resync${resyncAt}` } : period;
  const steps = new Steps(services, { storeId: store.id, period: stepsPeriod }, log);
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
    clock.now() >= overAt || isPaused(claim.record, clock.now()) || claim.record.resync?.at !== afterResync;
  const { jobName } = settings;
  const result = await callHandler({
    job,
    jobName,
    clock,
    pace,
    strays,
    turns,
    checkpoints,
    alone,
    stopAt,
    isToStop,
    context,
    log,
  });
  if (result.kind === 'turnedAway') task.limitIsFull = true;
  const ms = Math.max(0, clock.now() - startedAt - turns.queuedMs);
  await Promise.all([checkpoints.close(), steps.finish()]);
  return { ...checkpoints.reached, result, window, ms, usedSteps: steps.used, resyncAt };
}

/** What the attempt covers. A cursor means nothing outside the window that it was made in, so one that resumes keeps that. */
function planWork(
  record: StoreRecord,
  run: WaitingRun,
  resumed: Checkpoint | undefined,
): { window: Window; isResync: true | undefined } {
  if (resumed) return { window: { since: resumed.since, until: resumed.until }, isResync: resumed.isResync };
  const usual = kindOf(run.period).windowOf(record, run);
  const wider = isOwed(run) ? undefined : resyncWindow(record, usual);
  return { window: wider ?? usual, isResync: wider && true };
}

async function saveReached(
  { services, round }: Task,
  claim: Claim,
  window: Window,
  reached: Reached,
): Promise<void> {
  await claim.save((record) => {
    const run = workedOn(takeUpRun(record, claim.lease.period, round, services.clock.now()), claim.lease);
    return withRun(record, withReached(run, round, window, reached), round.slot);
  });
}

/** The period as `run` gets it. */
export function jobPeriodOf(period: RunPeriod, schedule: Schedule): JobPeriod {
  const { id, start } = period;
  // The ID has the date in the zone that the store had when the period was made, unless its start was cut off.
  const hasDate = isDateId(id) && !(period.kind === 'owed' && period.wholeStart !== undefined);
  const date = hasDate ? id.slice(0, 10) : dateText(dateAt(start, schedule.timeZone));
  return { ...toPeriod(period), date, share: shareOfPeriod(period, schedule) };
}

/** Outside systems remember these keys, so the formula never changes. */
function idempotencyKeyOf(
  jobName: string,
  storeId: string,
  period: RunPeriod,
  resyncAt: number | undefined,
): string {
  const parts = [
    jobName,
    storeId,
    ...kindOf(period).keyOf(period),
    ...(resyncAt ? ['resync', resyncAt] : []),
  ];
  return hash('sha256', JSON.stringify(parts), 'hex').slice(0, 32);
}
