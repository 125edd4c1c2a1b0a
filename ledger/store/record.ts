import * as v from 'valibot';
import type { Schedule } from '../../workflows/schedule/index.ts';
import { periodSchema } from '../kinds/period-item.ts';
import { PeriodRanges } from '../kinds/period-ranges.ts';
import type { PendingRequest } from '../kinds/requested.ts';
import { isSamePeriod, type OwedPeriod, type RunPeriod } from '../kinds/run-period.ts';
import { optionalNumber, optionalText, type Stored } from '../table/check-item.ts';
import type { Resync } from './resync.ts';
import type { Round } from './round.ts';
import type { Run } from './run.ts';
import type { StorePause } from './store-pause.ts';
import type { Streak } from './streak.ts';

/**
 * One attempt's hold on a store.
 *
 *     claim          handler is told to stop   Lambda is killed   lease ends
 *       |----------------------|----------------------|---------------|------->
 *       no other handler may start                                     anyone may write it off as a crash
 */
export interface Lease {
  readonly token: string;
  readonly startedAt: number;
  readonly until: number;
  readonly period: RunPeriod;
  readonly round: Round;
  readonly requestId: string;
  /** The name of the child execution. */
  readonly child: string;
  readonly code: string;
  /** The run has had its task to itself, so a death of the task is the run's own doing. */
  readonly alone: boolean;
}

/** A span of time in which a store is a customer. `until` is not part of it, and with none the store still is one. */
export type Lifetime = Stored<typeof lifetimeSchema>;
const lifetimeSchema = v.object({ from: v.number(), until: optionalNumber });

/** A span that a change of the store's lifetime has taken out of it: a failed period, time that had passed, or time that was billed. */
export type Adjustment = Stored<typeof adjustmentSchema>;
const adjustmentSchema = v.object({
  why: v.picklist(['dropped', 'forgiven', 'billedInError']),
  from: v.number(),
  until: v.number(),
  at: v.number(),
});

const owedPeriodsSchema = v.array(periodSchema as v.GenericSchema<unknown, OwedPeriod>);

/** What a store owes under `periods: 'each'`. */
export type Account = Stored<typeof accountSchema>;
export const accountSchema = v.object({
  /** Oldest first. One that has ended stays until its last period is settled. */
  lifetimes: v.array(lifetimeSchema),
  /** The lifetime that the source gave last. */
  given: v.optional(lifetimeSchema),
  /** A follower has no lifetimes. It owes these periods, which it has copied from its leader. */
  fromLeader: v.optional(owedPeriodsSchema),
  /** Periods that had begun when a change of the lifetime took them away. They are kept until the cursor passes them. */
  dropped: v.optional(owedPeriodsSchema),
  /** The latest few, oldest first. */
  adjustments: v.optional(v.array(adjustmentSchema)),
  /** The first date that the job bills, and when that date began for this store. */
  firstPeriod: v.string(),
  firstStart: v.number(),
  /** The end of the last settled period. */
  cursor: optionalNumber,
  /** The ID of the latest settled period that is named by a date. */
  lastDateId: optionalText,
});

/** All that the ledger decides about a store. It is one item, which never expires. */
export interface StoreRecord {
  readonly storeId: string;
  /** Rises with every write, and is 0 while there is no item. */
  readonly revision: number;
  readonly label?: string | undefined;
  /** Absent while the store follows the job's. A store with an `account` always has one. */
  readonly schedule?: Schedule | undefined;
  /** What is wrong with the fields that the source gives for it, and when that was last seen. */
  readonly problem?: { readonly message: string; readonly at: number } | undefined;
  readonly lease?: Lease | undefined;
  readonly releasedAt?: number | undefined;
  /** The status of each `'latest'` period that has a run. A period stays `failed` here while it is tried again. */
  readonly periods: PeriodRanges;
  /** Periods that ended by this time may be missing from `periods`, so only force runs them. It never moves back. */
  readonly forgottenBefore: number;
  /** The store's successes cover all time up to here. */
  readonly windowEnd?: number | undefined;
  /** Where `windowEnd` stood before an unfinished forced run pulled it back. */
  readonly pulledBackFrom?: number | undefined;
  readonly streak?: Streak | undefined;
  readonly pause?: StorePause | undefined;
  readonly resync?: Resync | undefined;
  readonly account?: Account | undefined;
  readonly request?: PendingRequest | undefined;
  /** The current run and the latest finished ones, oldest first. Others have moved to items of their own. */
  readonly runs: readonly Run[];

  /** Runs from those other items, where a reader needed them. They are not written back. */
  readonly olderRuns: readonly Run[];
  /** What the item held when it was read, which tells a write what has changed. */
  readonly stored: Pick<StoreRecord, 'runs' | 'label'>;
  /** False until the store's format 1 items have been taken in. */
  readonly includesFormat1: boolean;
}

/** The record of a store that has no item. */
export function emptyRecord(storeId: string): StoreRecord {
  return {
    storeId,
    revision: 0,
    periods: PeriodRanges.EMPTY,
    forgottenBefore: 0,
    runs: [],
    olderRuns: [],
    stored: { runs: [] },
    includesFormat1: false,
  };
}

/** Whether anything has been written about the store. One that has only items of format 1 has runs, but no revision. */
export function isKnown({ revision, runs }: StoreRecord): boolean {
  return revision > 0 || runs.length > 0;
}

/** Whether any run of the store has begun. In its first attempt there is only a lease to show for that. */
export function hasRun(record: StoreRecord): boolean {
  // A request that could not start leaves a run that no handler has worked on.
  const hasBegun = record.runs.some(({ codes, period }) => codes.length > 0 || period.kind !== 'requested');
  return hasBegun || (record.windowEnd ?? record.lease) !== undefined;
}

/** Whether the store last ran under `periods: 'each'`. */
export function runsEachPeriod({ account }: StoreRecord): boolean {
  return (account?.given ?? account?.fromLeader) !== undefined;
}

/** The runs that the record holds, and those that have been read beside it. */
export function allRuns({ runs, olderRuns }: StoreRecord): Run[] {
  return [...runs, ...olderRuns];
}

/** The store's run in the period, if the record holds it or it has been read beside the record. */
export function runIn({ runs, olderRuns }: StoreRecord, period: RunPeriod): Run | undefined {
  const isWanted = (run: Run): boolean => isSamePeriod(run.period, period);
  return runs.find(isWanted) ?? olderRuns.find(isWanted);
}

/** Whether the record says more than its item does, as it does after format 1 items were taken in, or the write-off of a lease. */
export function hasUnsavedRuns({ includesFormat1, runs, stored }: StoreRecord): boolean {
  return !includesFormat1 || runs !== stored.runs;
}
