import type { HookName } from '../../ledger/job/index.ts';
import { addTime, type RoundRef, type RunTimes, type Summary, type Tally } from '../../ledger/slots/index.ts';
import type { ErrorInfo, Redo, Round, Run, RunPeriod, StoreInRound } from '../../ledger/store/for-tasks.ts';
import { checkpointVersionOf, type Job } from '../../workflows/job/index.ts';
import { newToken, type Clock, type Slot } from '../../workflows/schedule/index.ts';
import type { Breaker } from './breaker.ts';
import { FOLDERS } from './files.ts';
import type { Services } from './services.ts';
import type { RosterStore } from './store-lists.ts';

/** From the state machine's context object. */
export interface ExecutionRef {
  readonly arn: string;
  readonly startTime: string;
  readonly redriveCount: number;
  readonly stateMachineArn: string;
  /** The `PAYLOAD_FORMAT` of the definition with which the execution began. */
  readonly format: number;
}

/** A round as the states pass it on. */
export interface ExecutionRound extends Round, RoundRef {
  /** With `canary`, the version for which Select bucket chose the pass's stores. */
  readonly chosenFor?: string | undefined;
  /** Under `periods: 'each'`, the first date that any store owed when the round began. */
  readonly billsFrom?: string | undefined;
}

/** What the state machine hands to Open slot, Select bucket, Review results and Record failure. */
export interface StepEvent<State> {
  readonly state: State;
  readonly execution: ExecutionRef;
}

/** What the metrics are told of a round's stores. */
export type Counts = Pick<Summary, 'succeeded' | 'skipped' | 'failed'>;

/** What Open slot decided. It holds for the whole execution. */
export interface Opened {
  readonly scope: 'wholeSlot' | 'namedStores';
  readonly slot: Slot;
  /** Not started by a person, but by the schedule, catch-up, the job's leader or a trial's retry. */
  readonly unattended: boolean;
  /** It runs the stores that have halted a version again, so that halt does not refuse it. */
  readonly retriesTrial?: true | undefined;
  /** Runs one store, by its ID or label. Select bucket then replaces `slot` with that store's own. */
  readonly storeId?: string | undefined;
  /** Runs exactly these stores, in `slot`. `storeId` is then the first of them. */
  readonly stores?: readonly string[] | undefined;
  /** Which of that store's periods to run, by ID or by a local date. Without it, the latest. */
  readonly period?: string | undefined;
  readonly redo?: Redo | undefined;
}

/** The parent's state once a round has begun. It never grows with the number of stores: lists are in S3. */
export interface RoundState extends Opened, Readonly<Tally> {
  /** Where the Choice states go. */
  readonly next: 'run' | 'review' | 'select' | 'done';
  readonly waitSeconds?: number | undefined;
  readonly round: ExecutionRound;
  readonly roundStartedAt: number;
  /** Lines of `RosterStore`, frozen in the execution's first round. */
  readonly rosterKey: string;
  /** Lines of `RejectedId`, if the source gave any. */
  readonly rejectedKey?: string | undefined;
  /** Lines of `OpenStore`: the stores that the round is not done with, or that have failed. */
  readonly openKey?: string | undefined;
  /** Lines of `FailureNotice`, for failures of earlier rounds that `onFailure` has not been told of. */
  readonly untoldKey?: string | undefined;
  /** What the metrics have been told before the round's end. */
  readonly published?: Counts | undefined;
  /** The version of the code that is known to need no trial. */
  readonly provedCode?: string | undefined;
  /** The hooks that the job has. */
  readonly hooks?: readonly HookName[] | undefined;
  readonly times?: RunTimes | undefined;
  /** How many stores had succeeded when the round last started its followers. */
  readonly followedAt?: number | undefined;
  readonly breaker: Breaker;
  /** Passes in a row whose children failed without reaching any store. */
  readonly stalls: number;
  readonly pass: {
    /** In this round, from 1. */
    readonly number: number;
    readonly inExecution: number;
    readonly due: number;
    readonly children: number;
    readonly itemsKey?: string | undefined;
  };
  readonly mapRun?: { readonly ResultWriterDetails: { readonly Key: string } } | undefined;
}

/** A store with no success or skip yet, and what this round has learnt about it. */
export interface OpenStore extends RosterStore, Pick<StoreInRound, 'settled' | 'awaited'> {
  /** Has failed for good in this round. */
  readonly failed?: true | undefined;
  /** The period of the earlier run that the latest pass was to finish first. */
  readonly carried?: RunPeriod | undefined;
  /** `onFailure` has been told. */
  readonly hookWasTold?: true | undefined;
  /** Why Select bucket failed it without a run. */
  readonly error?: ErrorInfo | undefined;
  /** On the roster, but no longer selected. */
  readonly gone?: true | undefined;
  /** Has crashed or run long, so it shares no task again. */
  readonly alone?: true | undefined;
  readonly threw?: true | undefined;
  /** Runs first, to show whether the breaker should open. */
  readonly probe?: true | undefined;
  /** How this pass runs it, if it does, and when its run had last changed before that. */
  readonly runsAs?: 'alone' | 'packed' | undefined;
  readonly changedAt?: number | undefined;
}

/** A changed copy. With a spread, V8 gives each copy a hidden class of its own, which is four times the memory. */
export function changed(store: OpenStore, change: Partial<OpenStore>): OpenStore {
  return Object.assign({}, store, change);
}

/** A copy of the counts, for adding to. */
export function tallyOf(counts: Readonly<Tally>): Tally {
  const { succeeded, skipped, expired, upToDate, awaitingLeader, paused, needsAction } = counts;
  return { succeeded, skipped, expired, upToDate, awaitingLeader, paused, needsAction } satisfies Record<
    keyof Tally,
    unknown
  >;
}

export function countIn(tally: Tally, outcome: keyof Tally): void {
  tally[outcome] = (tally[outcome] ?? 0) + 1;
}

/** The version of the checkpoints that the job's rounds carry over. A run that may be too late to start must not wait for an older one. */
export function carriedVersionOf(
  job: Job,
  { settings, codeVersion }: Pick<Services, 'settings' | 'codeVersion'>,
): string | undefined {
  return settings.maxLateness === undefined ? checkpointVersionOf(job, codeVersion) : undefined;
}

/** Adds how long the run took, if it is a success. */
export function addSuccess(times: RunTimes, storeId: string, run: Run | undefined): void {
  if (run?.status === 'succeeded') addTime(times, storeId, run.ms);
}

/** Keeps the history under 25,000 events, at 22 a pass. */
export const MAX_PASSES = { round: 300, execution: 900 } as const;

export function roundRef({ arn, redriveCount }: ExecutionRef): RoundRef {
  return { executionArn: arn, redriveCount };
}

/** A key that no other invocation writes, not even one that outlived its state. */
export function newFileKey(clock: Clock, round: Round, name: string): string {
  return `${roundFolder(round)}${newToken(clock)}-${name}`;
}

export function roundFolder({ slot, key }: Round): string {
  return `${FOLDERS.slots}${slot.time.replaceAll(':', '')}/${key}/`;
}
