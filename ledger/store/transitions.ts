import { slotStart, type Slot } from '../../workflows/schedule/index.ts';
import { kindOf } from '../kinds/kinds.ts';
import { isSamePeriod, type RunPeriod } from '../kinds/run-period.ts';
import {
  carriedInto,
  lastWorkedOn,
  precedesForce,
  precedesResync,
  shouldGiveUp,
  withoutCheckpoint,
} from './carry-over.ts';
import { runIn, type Lease, type StoreRecord } from './record.ts';
import type { Round } from './round.ts';
import { dueState, recordedStatus } from './run-state.ts';
import {
  errorOf,
  isUnfinished,
  latestRounds,
  usageIn,
  type ErrorInfo,
  type RoundUsage,
  type Run,
  type UnfinishedRun,
  type WaitingRun,
} from './run.ts';
import { isPaused } from './store-pause.ts';
import { streakAfter } from './streak.ts';

/** These bound a run however often it is redriven or its code deployed. */
const MAX_ROUNDS = 20;
const MAX_CODES = 8;

export const CUT_OFF: ErrorInfo = {
  name: 'StoreCutOff',
  message: "The store's last attempt ended without recording an outcome. Look at the run function's log.",
};

/** The run as a round takes it up: what earlier attempts left, or a new one. */
export function takeUpRun(record: StoreRecord, period: RunPeriod, round: Round, now: number): WaitingRun {
  const known = runIn(record, period);
  // The times of runs say which was worked on last, and the clock that dated another period's may be ahead of this one.
  const last = lastWorkedOn(record);
  const at = last && last !== known && last.at > now ? last.at + 1 : now;
  const fresh = { status: 'waiting', period, slot: round.slot, at } as const;
  if (known && isUnfinished(known)) {
    const { rounds, window, checkpoint, progress, child, replaces, resyncAt } = known;
    const kept = { rounds, window, checkpoint, progress, child, replaces, resyncAt, error: errorOf(known) };
    // A force starts afresh, so what it finishes is none of the earlier code's work.
    const codes = round.redo?.force && known.at < round.redo.before ? [] : known.codes;
    const run = { ...fresh, ...carriedInto(known, round, now), ...kept, codes };
    // A forced attempt may die before it saves anything, and no other round may then go on from the work that it replaced.
    return checkpoint && precedesForce(checkpoint, round) ? withoutCheckpoint(run) : run;
  }
  const status = recordedStatus(record, period);
  const replaced = known?.status === 'succeeded' && { ...known.window, at: known.at };
  const replaces =
    status === 'succeeded' || status === 'forgotten'
      ? replaced || { until: slotStart(round.slot) }
      : undefined;
  return {
    ...fresh,
    rounds: {},
    codes: [],
    replaces,
    resyncAt: known?.status === 'succeeded' ? known.resyncAt : undefined,
  };
}

/** The run with the attempt's child execution and code version noted. */
export function workedOn(run: WaitingRun, { child, code }: Lease): WaitingRun {
  return { ...run, child, codes: [...run.codes.filter((other) => other !== code), code].slice(-MAX_CODES) };
}

export function withUsage(run: WaitingRun, round: Round, change: Partial<RoundUsage>): WaitingRun {
  const others = latestRounds(run)
    .filter(([key]) => key !== round.key)
    .slice(0, MAX_ROUNDS - 1);
  const own = { ...usageIn(run, round), ...change, at: run.at };
  return { ...run, rounds: { ...Object.fromEntries(others), [round.key]: own } };
}

/** Fails the run for this round. Its checkpoint stays, so that a redrive goes on from there. */
export function failRun(run: WaitingRun, round: Round, error: ErrorInfo): UnfinishedRun {
  const { why: _why, notBefore: _notBefore, ...rest } = withUsage(run, round, { failed: true });
  return { ...rest, status: 'failed', error };
}

/**
 * Ends a run whose last attempt has failed. One that was carried over may lose its checkpoint. The round's own run then
 * starts afresh, and so does an owed period, which no other could make up for.
 */
export function afterLastAttempt(
  run: WaitingRun,
  round: Round,
  error: ErrorInfo,
  isPermanent: boolean,
): UnfinishedRun {
  if (!shouldGiveUp(run, isPermanent)) return failRun(run, round, error);
  const afresh = withoutCheckpoint(run);
  return kindOf(run.period).isFinishedByNextRound
    ? failRun(afresh, round, error)
    : withUsage({ ...afresh, why: 'threw', error }, round, { attempts: 0, ms: 0 });
}

/** Leaves the period unsettled, and no longer a failure, because the source has stopped giving the store. */
export function unselectRun(run: WaitingRun): UnfinishedRun {
  const { why: _why, notBefore: _notBefore, error: _error, ...rest } = run;
  return { ...rest, status: 'unselected' };
}

/** The record with this as its run of the period, and with all that follows from that. */
export function withRun(record: StoreRecord, given: Run, slot: Slot): StoreRecord {
  // An attempt that was under way at a resync still holds the checkpoint that the resync dropped, and must not put it back.
  const isDropped = isUnfinished(given) && given.checkpoint && precedesResync(given.checkpoint, record);
  const run = isDropped ? withoutCheckpoint(given) : given;
  const { period } = run;
  const runs = [...record.runs.filter((other) => !isSamePeriod(other.period, period)), run];
  const pause = isPaused(record, run.at) ? record.pause : undefined;
  const next = { ...record, runs, pause, streak: streakAfter(record.streak, run, slotStart(slot)) };
  return kindOf(period).settle(next, run, slotStart(slot), runIn(record, period));
}

/** An attempt writes no run until it ends. Its owed period has begun all the same, so this fixes its bounds before the terms change. */
export function withLeasedRun(record: StoreRecord): StoreRecord {
  const { lease } = record;
  if (lease?.period.kind !== 'owed' || runIn(record, lease.period)) return record;
  const { period, round, startedAt } = lease;
  if (dueState({ ...record, lease: undefined }, period, round, startedAt) !== 'due') return record;
  return withRun(record, workedOn(takeUpRun(record, period, round, startedAt), lease), round.slot);
}

export function withoutLease(record: StoreRecord, now: number): StoreRecord {
  // A claim that is still on its way is refused only if the release is no earlier than its start, whatever the clocks say.
  const releasedAt = Math.max(now, record.lease?.startedAt ?? 0, record.releasedAt ?? 0);
  return { ...record, lease: undefined, releasedAt };
}

/** Ends the lease of a task that died. It costs an attempt only if the run was due, and alone in that task. */
export function withCrash(
  record: StoreRecord,
  lease: Lease,
  maxAttempts: number,
  { at, error }: { readonly at: number; readonly error: ErrorInfo },
): StoreRecord {
  const { period, round, alone, startedAt } = lease;
  const released = withoutLease(record, at);
  if (dueState({ ...released, pause: undefined }, period, round, startedAt) !== 'due') return released;

  const run = workedOn(takeUpRun(released, period, round, at), lease);
  const { attempts, ms } = usageIn(run, round);
  // In a pack the time may be a neighbour's doing too, and must not count towards this store's maxDuration.
  const spent = withUsage(run, round, alone ? { attempts: attempts + 1, ms: ms + at - startedAt } : {});
  const isLast = alone && attempts + 1 >= maxAttempts;
  return withRun(
    released,
    isLast ? afterLastAttempt(spent, round, error, false) : { ...spent, why: 'died', error },
    round.slot,
  );
}

/** Every reader applies this, so none sees a lease that has run out. The next write makes it permanent. */
export function writeOffExpiredLease(record: StoreRecord, maxAttempts: number, now: number): StoreRecord {
  const { lease } = record;
  if (!lease || lease.until >= now) return record;
  return withCrash(record, lease, maxAttempts, { at: lease.until, error: CUT_OFF });
}
