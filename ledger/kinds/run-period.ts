import type { PeriodSpan } from '../../workflows/schedule/index.ts';

/** The period in progress, which `periods: 'latest'` runs. Schedules give these, and rosters keep them, with no tag. */
export interface LatestPeriod extends PeriodSpan {
  readonly kind?: 'latest';
}

/** A period that has ended and that the store owes under `periods: 'each'`. No other kind of run settles it. */
export interface OwedPeriod extends PeriodSpan {
  readonly kind: 'owed';
  /** How many whole periods it is worth. A whole one has none. */
  readonly share?: number | undefined;
  /**
   * The idempotency key is made from this time, or from `start` if it is absent. A period whose beginning was cut off
   * has the whole period's start here. One whose key is taken has the next free millisecond.
   */
  readonly wholeStart?: number | undefined;
  /** The start of the slot that first settled it. */
  readonly settledIn?: number | undefined;
  /** Where the store's previous period ended, or 0 for its first. It is absent if that is `start`. */
  readonly previousEnd?: number | undefined;
  /** In a follower, the start of the slot that settled it in the leader, unless that is `settledIn`. A force of either slot redoes it. */
  readonly leadersSlot?: number | undefined;
}

/** The period in which a run on demand began. Such a run settles no period. */
export interface RequestedPeriod extends PeriodSpan {
  readonly kind: 'requested';
  /** When the run began. */
  readonly requested: number;
}

/** What a run is for. Each kind has a module in this folder, which holds its rules. */
export type RunPeriod = LatestPeriod | OwedPeriod | RequestedPeriod;

/** Names a period among all of a store's. An owed period is another than the `'latest'` one with the same ID. */
export function periodKey(period: RunPeriod): string {
  if (period.kind === 'requested') return `now${period.requested}:${period.id}`;
  return period.kind === 'owed' ? `each:${period.id}` : period.id;
}

export function isSamePeriod(one: RunPeriod, other: RunPeriod): boolean {
  return one.id === other.id && periodKey(one) === periodKey(other);
}

export function hasBounds({ start, end }: PeriodSpan, other: PeriodSpan | undefined): boolean {
  return start === other?.start && end === other.end;
}
