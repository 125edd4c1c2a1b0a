import type { RunProgress } from '../../workflows/job/index.ts';
import { DAY } from '../../workflows/schedule/index.ts';
import { kindOf } from '../kinds/kinds.ts';
import { isOnDemand } from '../kinds/requested.ts';
import { isSamePeriod, type RunPeriod } from '../kinds/run-period.ts';
import type { StoreRecord } from './record.ts';
import type { Round } from './round.ts';
import {
  isFinished,
  isUnfinished,
  needsAction,
  type Checkpoint,
  type Run,
  type UnfinishedRun,
} from './run.ts';

// A long import may outlast its slot or its request. Whatever comes next then finishes it before starting a run of its own.

/** How long a carried run may keep failing at one checkpoint. That is longer than most outages, and a bad checkpoint does not get better. */
const PATIENCE = DAY;

/** The run that a handler worked on last. */
export function lastWorkedOn({ runs }: StoreRecord): Run | undefined {
  return runs.reduce<Run | undefined>(
    (last, run) => (run.codes.length > 0 && run.at >= (last?.at ?? 0) ? run : last),
    undefined,
  );
}

/** What the run that is under way, or that stopped last, has said of itself, if anything has worked on it since this time. */
export function progressOf(record: StoreRecord, since: number = 0): RunProgress | undefined {
  const run = lastWorkedOn(record);
  return run && isUnfinished(run) && run.at >= since ? run.progress : undefined;
}

/** The run's checkpoint, unless other code made it, it is past retention, or a force or a resync has come since. */
export function usableCheckpoint(
  record: StoreRecord,
  { checkpoint, period }: UnfinishedRun,
  round: Pick<Round, 'redo'>,
  version: string | undefined,
): Checkpoint | undefined {
  if (!checkpoint || version === undefined || checkpoint.version !== version) return undefined;
  const isForced = precedesForce(checkpoint, round);
  const isOld = kindOf(period).lapses && checkpoint.at <= record.forgottenBefore;
  return isForced || isOld || precedesResync(checkpoint, record) ? undefined : checkpoint;
}

/** Whether a resync has come since the checkpoint's run began. */
export function precedesResync({ afterResync = 0 }: Checkpoint, { resync }: StoreRecord): boolean {
  return afterResync !== (resync?.at ?? 0);
}

/** Whether the round is forced, and the checkpoint was made before that. */
export function precedesForce(checkpoint: Checkpoint, { redo }: Pick<Round, 'redo'>): boolean {
  return redo?.force === true && checkpoint.at < redo.before;
}

/** The period of the run that the round must finish before it starts its own. */
export function periodToCarry(record: StoreRecord, own: RunPeriod, round: Round): RunPeriod | undefined {
  const run = lastWorkedOn(record);
  if (!run || isFinished(run) || isSamePeriod(run.period, own)) return undefined;
  if (!kindOf(own).isFinishedByNextRound || !kindOf(run.period).isFinishedByNextRound) return undefined;
  // The request of an owner who has acted also does the slot's run of that period, for which followers may be waiting.
  const isMended =
    goesOnAfterAction(run, round) &&
    !isOnDemand(run) &&
    isOnDemand({ period: own }) &&
    own.start < run.period.end;
  return (isMended && round.carriedVersion) || usableCheckpoint(record, run, round, round.carriedVersion)
    ? run.period
    : undefined;
}

/** Whether the run has needed action, or this round has taken it up since and is not done with it. */
function goesOnAfterAction(run: UnfinishedRun, { key }: Round): boolean {
  return needsAction(run) || (run.status === 'waiting' && key in run.rounds);
}

/**
 * The period of an earlier run that the slot which starts at this time has been finishing. A reader cannot ask
 * `periodToCarry`, since it does not know which checkpoints the job's code can use. So it goes by what has happened.
 */
export function carriedSince(record: StoreRecord, own: RunPeriod, slotStart: number): RunPeriod | undefined {
  const run = lastWorkedOn(record);
  if (!run || isFinished(run) || !run.checkpoint) return undefined;
  return run.at >= slotStart && run.period.start < own.end ? run.period : undefined;
}

/** Where a run that has begun belongs once this round takes it up, and since when it counts as carried over. */
export function carriedInto(
  run: UnfinishedRun,
  round: Round,
  now: number,
): Pick<UnfinishedRun, 'slot' | 'carriedAt'> {
  const { slot } = round;
  if (!(run.checkpoint ?? goesOnAfterAction(run, round)) || run.slot.time === slot.time) {
    return { slot, carriedAt: run.carriedAt };
  }
  return {
    slot: kindOf(run.period).isFinishedByNextRound ? run.slot : slot,
    carriedAt: run.carriedAt ?? now,
  };
}

/** Whether a run that has just failed for good should lose its checkpoint, because that may be why it fails. */
export function shouldGiveUp({ checkpoint, carriedAt, at }: UnfinishedRun, isPermanent: boolean): boolean {
  return checkpoint !== undefined && carriedAt !== undefined && (isPermanent || at - carriedAt > PATIENCE);
}

export function withoutCheckpoint<Open extends UnfinishedRun>(run: Open): Open {
  return { ...run, checkpoint: undefined, progress: undefined, carriedAt: undefined };
}
