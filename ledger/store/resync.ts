import * as v from 'valibot';
import { optionalNumber, type Stored } from '../table/check-item.ts';
import { withoutCheckpoint } from './carry-over.ts';
import { hasRun, type StoreRecord } from './record.ts';
import { isUnfinished } from './run.ts';

/** Someone has asked for a store to be read again. */
export type Resync = Stored<typeof resyncSchema>;
export const resyncSchema = v.object({
  /** When that was last asked. A checkpoint of a run that began earlier is not used. */
  at: v.number(),
  /** The latest time at which the next window may start, where 0 is the beginning. It is absent once a run has done that. */
  since: optionalNumber,
  /** The time of the latest resync of the whole job that this takes in. */
  jobAt: optionalNumber,
});

/** A resync of all of a job's stores. */
export type JobResync = Stored<typeof jobResyncSchema>;
export const jobResyncSchema = v.object({ at: v.number(), since: v.number() });

/** The record with a pending resync. Its unfinished runs lose their checkpoints, and so start again. */
export function withResync(record: StoreRecord, since: number, now: number): StoreRecord {
  const { at = 0, since: pending = since, jobAt } = record.resync ?? {};
  const runs = record.runs.map((run) => (isUnfinished(run) ? withoutCheckpoint(run) : run));
  return { ...record, runs, resync: { at: Math.max(now, at + 1), since: Math.min(since, pending), jobAt } };
}

/** The record with the job's resyncs that it has not taken in yet, or undefined if there are none. */
export function withJobResyncs(
  record: StoreRecord,
  resyncs: readonly JobResync[],
  now: number,
): StoreRecord | undefined {
  const added = resyncs.filter(({ at }) => at > (record.resync?.jobAt ?? 0));
  if (added.length === 0) return undefined;
  const jobAt = Math.max(...added.map(({ at }) => at));
  // A store that has never run reads everything anyway.
  const next = hasRun(record)
    ? withResync(record, Math.min(...added.map(({ since }) => since)), now)
    : record;
  return { ...next, resync: { at: 0, ...next.resync, jobAt } };
}

/** The record after the run that began for the resync of this time has succeeded. A later resync stays pending. */
export function withResyncDone(record: StoreRecord, at: number | undefined): StoreRecord {
  return record.resync && record.resync.at === at
    ? { ...record, resync: { ...record.resync, since: undefined } }
    : record;
}
