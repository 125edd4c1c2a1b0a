import * as v from 'valibot';
import { periodSchema } from '../kinds/period-item.ts';
import type { RunPeriod } from '../kinds/run-period.ts';
import { flag, optionalNumber, optionalText, type Stored } from '../table/check-item.ts';
import { slotSchema, type Round } from './round.ts';

/** An error as the ledger and the reports keep it. */
export interface ErrorInfo {
  readonly name: string;
  readonly message: string;
}

export const errorSchema = v.object({ name: v.string(), message: v.string() });

/** What a run covers, in epoch milliseconds. With no `since` it covers everything up to `until`. */
export type Window = Stored<typeof windowSchema>;
export const windowSchema = v.object({ since: optionalNumber, until: v.number() });

/** A cursor means nothing outside the window it was made in, so the two are kept together. */
export type Checkpoint = Stored<typeof checkpointSchema>;
export const checkpointSchema = v.object({
  ...windowSchema.entries,
  json: v.string(),
  /** Which code can read it. Format 1 has none, and no code resumes from such a checkpoint. */
  version: optionalText,
  at: v.number(),
  /** Short hashes of the latest few cursors, by which one that goes round in circles is known. */
  seen: optionalText,
  /** The time of the store's latest resync when the run began, and whether this run was the one to do it. */
  afterResync: optionalNumber,
  isResync: flag,
});

/** What one round has spent on a run. */
export type RoundUsage = Stored<typeof usageSchema>;
const usageSchema = v.object({
  /** Those that have failed since the run last reached a new checkpoint. */
  attempts: v.number(),
  /** Running and waiting. */
  ms: v.number(),
  at: v.number(),
  /** Set at the first `RetryAfter`: the time from which `maxDuration` is measured for each later one. */
  countedFrom: optionalNumber,
  /** The run has failed for good in this round. It is due again in any other. */
  failed: flag,
  /** Likewise, but it threw `NeedsAction`. */
  needsAction: flag,
});

export const INTERRUPTIONS = [
  'threw',
  'died',
  'timedOut',
  'suspected',
  'checkpoint',
  'retryAfter',
  'busy',
  'leader',
  'needsAction',
] as const;

/** Why the latest attempt ended with the run unfinished. */
export type Interruption = (typeof INTERRUPTIONS)[number];

/** What `run` returned: its JSON, why it was not kept, or a note that it has an item of its own. */
export type StoredResult =
  { readonly json: string } | { readonly dropped: string } | { readonly apart: true };

interface AnyRun {
  readonly period: RunPeriod;
  /** When it reached this status. */
  readonly at: number;
  /** The code versions that have worked on it, the latest last. */
  readonly codes: readonly string[];
}

export interface SucceededRun extends AnyRun {
  readonly status: 'succeeded';
  readonly window: Window;
  /** Both are of the round that succeeded. */
  readonly ms: number;
  readonly attempts: number;
  readonly result?: StoredResult | undefined;
  /** How many runs on demand this row stands for, if more than one. Its window covers them all. */
  readonly count?: number | undefined;
  /** The time of the resync that it did, from which its key and steps are made. A force uses the same. */
  readonly resyncAt?: number | undefined;
}

/** The handler threw `SkipStore`, or an operator wrote the period off. */
export interface SkippedRun extends AnyRun {
  readonly status: 'skipped';
  readonly reason: string;
  readonly attempts: number;
}

/** It could not start within `maxLateness`. */
export interface ExpiredRun extends AnyRun {
  readonly status: 'expired';
}

const openRun = {
  period: periodSchema,
  at: v.number(),
  codes: v.array(v.string()),
  /** The slot of the latest round that worked on it, unless that round only carried it over. */
  slot: slotSchema,
  /** By round key. */
  rounds: v.record(v.string(), usageSchema),
  window: v.optional(windowSchema),
  checkpoint: v.optional(checkpointSchema),
  progress: v.optional(v.object({ done: optionalNumber, total: optionalNumber, note: optionalText })),
  /** Since when rounds of later slots or requests have been going on with it, and have reached no new checkpoint. */
  carriedAt: optionalNumber,
  /** As for a success. */
  resyncAt: optionalNumber,
  /** The name of the child execution that last ran it. */
  child: optionalText,
  /** The success that this forced run is to replace. `at` is absent if its history has expired. */
  replaces: v.optional(v.object({ ...windowSchema.entries, at: optionalNumber })),
};

export type UnfinishedRun = Stored<typeof unfinishedRunSchema>;
export const unfinishedRunSchema = v.variant('status', [
  // It has started, and is between two attempts or two checkpoints.
  v.object({
    ...openRun,
    status: v.literal('waiting'),
    why: v.optional(v.picklist(INTERRUPTIONS)),
    notBefore: optionalNumber,
    error: v.optional(errorSchema),
  }),
  v.object({ ...openRun, status: v.literal('failed'), error: errorSchema }),
  // A redrive found that the source no longer gives the store. It is due again as soon as it is selected.
  v.object({ ...openRun, status: v.literal('unselected') }),
]);

export type WaitingRun = Extract<UnfinishedRun, { status: 'waiting' }>;

/** A run that has settled its period. */
export type FinishedRun = SucceededRun | SkippedRun | ExpiredRun;

/** One store in one period. */
export type Run = FinishedRun | UnfinishedRun;

/** Whether a run of this status has settled its period. */
export function isFinishedStatus(status: string | undefined): status is FinishedRun['status'] {
  return status === 'succeeded' || status === 'skipped' || status === 'expired';
}

export const UNFINISHED: readonly Run['status'][] = ['waiting', 'failed', 'unselected'];

/** A period that has not begun, or has been forgotten, is neither this nor finished. */
export function isUnfinishedStatus(status: string): boolean {
  return UNFINISHED.some((one) => one === status);
}

export function isFinished(run: Run): run is FinishedRun {
  return isFinishedStatus(run.status);
}

export function isUnfinished(run: Run): run is UnfinishedRun {
  return !isFinished(run);
}

/** What the round has spent on the run. */
export function usageIn(run: Run | undefined, round: Round): RoundUsage {
  return (run && isUnfinished(run) && run.rounds[round.key]) || { attempts: 0, ms: 0, at: 0 };
}

/** What each round has spent on the run, with its key. The latest comes first. */
export function latestRounds({ rounds }: Pick<UnfinishedRun, 'rounds'>): [string, RoundUsage][] {
  return Object.entries(rounds).sort(([, a], [, b]) => b.at - a.at);
}

export function latestUsage(run: Pick<UnfinishedRun, 'rounds'>): RoundUsage | undefined {
  return latestRounds(run)[0]?.[1];
}

/** The error of the run's latest attempt that had one. */
export function errorOf(run: Run | undefined): ErrorInfo | undefined {
  return run?.status === 'failed' || run?.status === 'waiting' ? run.error : undefined;
}

export function needsAction(run: Run | undefined): boolean {
  return run?.status === 'waiting' && run.why === 'needsAction';
}

export function awaitsLeader(run: Run | undefined): boolean {
  return run?.status === 'waiting' && run.why === 'leader';
}

/** Whether an operator or the job's leader settled the period, with no call of the handler. */
export function isWrittenOff(run: Run | undefined): run is SkippedRun {
  return run?.status === 'skipped' && run.attempts === 0;
}

/** The reason of a follower's run that was skipped because its leader's was. */
export function skippedByLeader(leader: string): string {
  return `${leader} skipped the store in this period`;
}

/** A follower's copy of its leader's skip is no such write-off, since a force of the leader may undo that. */
export function isWrittenOffByOperator(run: Run | undefined): boolean {
  return isWrittenOff(run) && run.reason !== skippedByLeader(run.reason.split(' ', 1).join());
}
