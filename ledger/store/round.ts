import * as v from 'valibot';
import { hash } from 'node:crypto';
import type { Job } from '../../workflows/job/index.ts';
import type { Slot } from '../../workflows/schedule/index.ts';

/** Runs again what finished before a time. `run --store` redoes a skip; force redoes a success too. */
export interface Redo {
  readonly before: number;
  readonly force: boolean;
  /** An owed period that was settled by this time may have lost its `once` steps, so it is never run again. */
  readonly since?: number | undefined;
}

export const redoSchema = v.object({ before: v.number(), force: v.boolean() });
export const slotSchema = v.object({ time: v.string(), every: v.number(), buckets: v.number() });

/** An execution's first go at its slot, or one redrive of it. */
export interface Round {
  /** Names the round in the ledger, which counts attempts for each round. */
  readonly key: string;
  readonly slot: Slot;
  readonly redo?: Redo | undefined;
  /** The job's `periods` was 'each' when the round began. */
  readonly each?: true | undefined;
  /** The version of the checkpoints that it goes on from, whichever period made them. With none it carries nothing over. */
  readonly carriedVersion?: string | undefined;
}

/** What a reader knows of all a slot's rounds together. */
export interface SlotRounds extends Omit<Round, 'key'> {
  /** One of them has reached its end, and so has seen to every store on the roster. */
  readonly judged?: boolean | undefined;
}

/** The `each` of a round that begins under this option. */
export function eachOf({ periods }: Pick<Job, 'periods'>): Round['each'] {
  return periods === 'each' || undefined;
}

/** The key of an execution's round: hex digits, a hyphen and a count. */
export function roundKey(executionArn: string, redriveCount: number): string {
  return `${hash('sha256', executionArn, 'hex').slice(0, 12)}-${redriveCount}`;
}

/** The key of a request's round, from the time that it was due or that it was redriven. */
export function requestRoundKey(after: number, redrivenAt: number | undefined): string {
  return redrivenAt === undefined ? `now${after}` : `again${redrivenAt}`;
}

/** Runs and leases keep only a round's key, so the key is what tells the two kinds of round apart. */
export function isRequestRound(key: string): boolean {
  return /^(now|again)\d+$/.test(key);
}
