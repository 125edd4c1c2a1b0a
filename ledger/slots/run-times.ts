import * as v from 'valibot';
import { sum } from '../../workflows/collections.ts';
import type { Stored } from '../table/check-item.ts';
import type { Summary } from './slot-records.ts';

/** How many runs fell on each step of a logarithmic scale. */
const stepsSchema = v.record(v.string(), v.number());

/** How long a slot's successes took, in a few hundred bytes however many they are. */
export type RunTimes = v.InferOutput<typeof timesSchema>;
export const timesSchema = v.object({
  steps: stepsSchema,
  /** Store IDs with milliseconds, the slowest first. */
  slowest: v.array(v.tuple([v.string(), v.number()])),
});

/** With this many, a percentile is within a tenth of the true one. */
const STEPS_PER_DOUBLING = 4;

/** All of a job's slowest stores may be in one slot, so each slot keeps as many as the trends list. */
export const SLOWEST_KEPT = 10;

/** A copy that can be added to. */
export function copyTimes(times: Summary['times']): RunTimes {
  return { steps: { ...times?.steps }, slowest: (times?.slowest ?? []).map((one) => [...one]) };
}

export function addTime(times: RunTimes, storeId: string, ms: number): void {
  const step = Math.round(STEPS_PER_DOUBLING * Math.log2(ms + 1));
  times.steps[step] = (times.steps[step] ?? 0) + 1;
  if (ms <= (times.slowest[SLOWEST_KEPT - 1]?.[1] ?? -1)) return;
  times.slowest.push([storeId, ms]);
  times.slowest = times.slowest.sort((a, b) => b[1] - a[1]).slice(0, SLOWEST_KEPT);
}

/** The time, in milliseconds, within which this share of the runs ended. */
export function percentile(all: readonly Pick<RunTimes, 'steps'>[], share: number): number | undefined {
  const steps = all.flatMap(({ steps }) => Object.entries(steps)).sort(([a], [b]) => Number(a) - Number(b));
  let left = share * sum(steps, ([, count]) => count);
  const [step] = steps.find(([, count]) => (left -= count) <= 0) ?? [];
  return step === undefined ? undefined : Math.round(2 ** (Number(step) / STEPS_PER_DOUBLING) - 1);
}

/** What one version of the code did in a slot. Times are epoch milliseconds. */
export type VersionTally = Stored<typeof versionSchema>;
export const versionSchema = v.object({
  code: v.string(),
  startedAt: v.number(),
  finishedAt: v.number(),
  succeeded: v.number(),
  /** The most stores that it left failed in any one round. */
  failed: v.number(),
  steps: stepsSchema,
});

/** As much of a round's summary as tells of versions. */
type Judged = Pick<
  Summary,
  'code' | 'startedAt' | 'finishedAt' | 'succeeded' | 'failed' | 'times' | 'versions'
>;

/** The versions that have run the slot, in order. */
export function versionsOf(summary: Judged): readonly VersionTally[] {
  const { code, finishedAt, startedAt = finishedAt, succeeded, failed, times, versions } = summary;
  if (versions || code === undefined) return versions ?? [];
  return [{ code, startedAt, finishedAt, succeeded, failed, steps: times?.steps ?? {} }];
}

/** A slot may be redriven any number of times, and its record must stay small. */
const VERSIONS_KEPT = 8;

/**
 * Adds a round to what the slot's earlier rounds did. A summary also counts the stores that had succeeded before
 * its round, and those stay with the version that ran them, unless a force has run them again.
 */
export function versionsAfter(before: Judged, round: Judged, forced: boolean): readonly VersionTally[] {
  const earlier = versionsOf(before);
  const [whole] = versionsOf(round);
  if (!whole) return earlier;
  const same = earlier.find(({ code }) => code === whole.code);
  const own = (now: number, then = 0, had = 0): number => had + (forced ? now : Math.max(0, now - then));
  const steps = Object.keys({ ...same?.steps, ...whole.steps }).map(
    (step) => [step, own(whole.steps[step] ?? 0, before.times?.steps[step], same?.steps[step])] as const,
  );
  const tally: VersionTally = {
    ...whole,
    startedAt: same?.startedAt ?? whole.startedAt,
    succeeded: own(whole.succeeded, before.succeeded, same?.succeeded),
    failed: Math.max(whole.failed, same?.failed ?? 0),
    steps: Object.fromEntries(steps.filter(([, count]) => count > 0)),
  };
  return [...earlier.filter((other) => other !== same), tally].slice(-VERSIONS_KEPT);
}
