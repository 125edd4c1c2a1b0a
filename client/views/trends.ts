import {
  endedEarly,
  percentile,
  SLOWEST_KEPT,
  versionsOf,
  type VersionTally,
} from '../../ledger/slots/index.ts';
import { isKnown, readRecords } from '../../ledger/store/index.ts';
import { groupBy, sum } from '../../workflows/collections.ts';
import {
  formatTime,
  periodOf,
  shareOf,
  slotAt,
  slotLength,
  slotStart,
} from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import type { KnownSlot } from '../health/slot-states.ts';
import { readTrouble } from '../health/trouble.ts';
import { runsByName, type Counted } from './named-runs.ts';
import { RECORDS_PER_VERDICT, usualSince } from './status.ts';

/** How some runs went. Times are milliseconds, and within a tenth of the true ones. */
interface Figures {
  readonly succeeded: number;
  readonly failed: number;
  readonly medianMs?: number | undefined;
  readonly p95Ms?: number | undefined;
}

/** One period of the job's grid, as it stands now. `failed` includes runs that expired. */
interface PeriodTrend extends Figures {
  readonly period: string;
  readonly skipped: number;
  /** The times of its slots whose executions ended before they could judge their stores. */
  readonly unfinishedSlots: string[];
  /** The stores of those slots. One that never selected any counts as many as its bucket last had. */
  readonly unjudged: number;
}

/** What one version of the code did. Its failures stay its own after another version has mended them. */
export interface VersionTrend extends Figures {
  readonly code: string;
  readonly firstRanAt: string;
  readonly lastRanAt: string;
  /** The period that was under way when it first ran, whichever period it ran then. */
  readonly arrivedIn: string;
}

/** One slot's latest round. */
interface SlotTrend {
  readonly time: string;
  readonly stores: number;
  readonly ms?: number | undefined;
}

/** A store, with its run's milliseconds or the length of its streak. */
export interface RankedStore {
  readonly storeId: string;
  readonly label?: string | undefined;
  readonly value: number;
}

/** How a job has fared. It reads no healthy store's record but those of the slowest few, and of those run by name. */
export interface Trends {
  readonly job: string;
  /** Oldest first. */
  readonly periods: PeriodTrend[];
  /** In the order in which they first ran. */
  readonly versions: VersionTrend[];
  /** The slots of about the last period, oldest first. */
  readonly slots: SlotTrend[];
  readonly slotMs: number;
  readonly slowest: RankedStore[];
  readonly streaks: RankedStore[];
}

const MIN_SLOTS = 24;

export async function jobTrends(job: DeployedJob): Promise<Trends> {
  const { settings } = job;
  const since = usualSince(job);
  const { slots, failures } = await readTrouble(job, { since, limit: RECORDS_PER_VERDICT, greenFrom: since });
  const records = slots.flatMap(({ record }) => record ?? []);
  const ran = groupBy(
    slots.filter((known) => known.record?.summary ?? endedEarly(known)),
    ({ slot }) => periodOf(slot).id,
  );
  // The runs by name count only in periods in which no slot has run.
  const byName = (await runsByName(job)).filter(
    ({ slot }) => slotStart(slot) >= since && !ran.has(periodOf(slot).id),
  );
  const named = groupBy(byName, ({ slot }) => periodOf(slot).id);
  const recent = records.slice(-Math.max(MIN_SLOTS, settings.buckets));
  const streaks = failures.map(({ storeId, label, failedInARow = 0 }) => ({
    storeId,
    label,
    value: failedInARow,
  }));
  const times = [...recent.flatMap(({ summary }) => summary ?? []), ...byName]
    .flatMap((counted) => counted.times?.slowest ?? [])
    .map(([storeId, value]) => ({ storeId, value }));
  const sizes = new Map(
    records.flatMap(({ slot, stores }) => (stores ? [[shareOf(slot).bucket, stores]] : [])),
  );
  return {
    job: job.name,
    periods: [...ran.keys(), ...named.keys()]
      .sort()
      .map((period) => periodTrend(period, ran.get(period) ?? [], named.get(period) ?? [], sizes)),
    versions: versionTrends(job, [...records.flatMap(({ summary }) => summary ?? []), ...byName]),
    slots: recent.map(({ slot, stores = 0, summary }) => ({
      time: slot.time,
      stores,
      ms: summary?.startedAt && summary.finishedAt - summary.startedAt,
    })),
    slotMs: slotLength(settings),
    // Twice as many are looked up, since those that have been erased drop out.
    slowest: (await withLabels(job, highest(times, 2 * SLOWEST_KEPT))).slice(0, SLOWEST_KEPT),
    streaks: highest(streaks.filter(({ value }) => value > 0)),
  };
}

/** The slot's summary, with the stores that have been mended or have failed since counted as they stand now. */
function presentSummary({ record, failing }: KnownSlot): Counted | undefined {
  const summary = record?.summary;
  if (!summary || failing === undefined) return summary;
  const succeeded = Math.max(0, summary.succeeded + summary.failed - failing);
  return { ...summary, failed: failing, succeeded };
}

/** @param sizes How many stores each bucket last had. */
function periodTrend(
  period: string,
  slots: readonly KnownSlot[],
  byName: readonly Counted[],
  sizes: ReadonlyMap<number, number>,
): PeriodTrend {
  const all = [...slots.flatMap((known) => presentSummary(known) ?? []), ...byName];
  const unfinished = slots.filter(endedEarly);
  const tallies = all.map((one) => ({
    ...one,
    failed: one.failed + (one.expired ?? 0),
    steps: one.times?.steps ?? {},
  }));
  return {
    period,
    ...figuresOf(tallies),
    skipped: sum(all, ({ skipped }) => skipped),
    unfinishedSlots: unfinished.map(({ slot }) => slot.time),
    unjudged: sum(unfinished, ({ slot, record }) =>
      record?.summary ? 0 : (record?.stores ?? sizes.get(shareOf(slot).bucket) ?? 0),
    ),
  };
}

function versionTrends({ settings }: DeployedJob, all: readonly Counted[]): VersionTrend[] {
  const inOrder = all.flatMap(versionsOf).sort((a, b) => a.startedAt - b.startedAt);
  return [...groupBy(inOrder, ({ code }) => code)].map(([code, tallies]) => ({
    code,
    firstRanAt: formatTime(tallies[0]!.startedAt),
    lastRanAt: formatTime(tallies.reduce((last, { finishedAt }) => Math.max(last, finishedAt), 0)),
    arrivedIn: periodOf(slotAt(tallies[0]!.startedAt, settings)).id,
    ...figuresOf(tallies),
  }));
}

function figuresOf(tallies: readonly Pick<VersionTally, 'succeeded' | 'failed' | 'steps'>[]): Figures {
  return {
    succeeded: sum(tallies, ({ succeeded }) => succeeded),
    failed: sum(tallies, ({ failed }) => failed),
    medianMs: percentile(tallies, 0.5),
    p95Ms: percentile(tallies, 0.95),
  };
}

/** The few with the highest values, each store once. */
function highest(stores: readonly RankedStore[], count = SLOWEST_KEPT): RankedStore[] {
  const seen = new Set<string>();
  return stores
    .toSorted((a, b) => b.value - a.value)
    .filter(({ storeId }) => !seen.has(storeId) && seen.add(storeId))
    .slice(0, count);
}

/** A summary keeps only IDs, so that erasing a store need not rewrite it. */
async function withLabels(job: DeployedJob, stores: readonly RankedStore[]): Promise<RankedStore[]> {
  const ids = stores.map(({ storeId }) => storeId);
  const records = await readRecords(job, ids);
  return records.flatMap((record, n) => (isKnown(record) ? { ...stores[n]!, label: record.label } : []));
}
