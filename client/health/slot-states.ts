import pMap from 'p-map';
import {
  forgottenBefore,
  haltOf,
  readJobState,
  trialOf,
  type Halt,
  type JobState,
} from '../../ledger/job/index.ts';
import {
  endedState,
  missedIn,
  readCompletePeriods,
  readSlotRecords,
  slotStanding,
  type SlotRecord,
  type SlotStanding,
} from '../../ledger/slots/index.ts';
import { readSlotState } from '../../tasks/for-client.ts';
import { periodOf, slotAt, slotsBetween, slotStart, type Slot } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { listExecutions } from '../aws/executions.ts';

/** A slot that has started, or should have. */
export interface KnownSlot extends SlotStanding {
  readonly slot: Slot;
  /** How many of its stores still wait for the job's leader. */
  readonly awaitingLeader?: number | undefined;
}

/** Slots that start at or after `from` and before `to`, in epoch milliseconds. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

/** More than this would wait on DescribeExecution's quota, so one listing tells the rest apart. */
const MAX_DESCRIBED = 100;

/** About a page of DynamoDB's, so that long spans are read side by side. */
const SLOTS_PER_QUERY = 1440;

/** One more query takes about as long as reading this many records. */
const SLOTS_WORTH_A_QUERY = 50;

/** The start of the oldest period that the ledger still keeps. */
export function oldestKept(job: DeployedJob, state?: JobState): number {
  return periodStartAt(job, forgottenBefore(job, state));
}

/** From the slot that holds `since`, or from the oldest that is kept, up to now. */
export function spanSince(job: DeployedJob, since = -Infinity): Span {
  const from = slotStart(slotAt(Math.max(since, oldestKept(job)), job.settings));
  return { from, to: job.clock.now() + 1 };
}

/**
 * The span's slots that have a record or were missed, oldest first. It reads no run.
 * @param greenFrom Green slots from before this time may be left out.
 */
export async function readSlots(
  job: DeployedJob,
  span: Span,
  greenFrom = Infinity,
): Promise<JobState & { halt: Halt | undefined; slots: KnownSlot[] }> {
  const { every } = job.settings;
  const starts = slotsBetween(periodStartAt(job, span.from), span.to, { every, buckets: 1 }).map(slotStart);
  const early = starts.filter((start) => start + every <= greenFrom);
  const [state, complete] = await Promise.all([readJobState(job.table), readCompletePeriods(job, early)]);
  const records = await readPeriods(job, starts, complete);
  const within = records.filter(({ slot }) => slotStart(slot) >= span.from && slotStart(slot) < span.to);
  const incomplete = starts
    .filter((start) => !complete.has(start))
    .map((start) => ({ from: Math.max(span.from, start), to: Math.min(span.to, start + every) }));
  const slots = [
    ...(await judgeRecords(job, within)),
    ...missedIn(job, incomplete, records, state).map((slot): KnownSlot => ({ slot, state: 'missed' })),
  ].sort((a, b) => slotStart(a.slot) - slotStart(b.slot));
  return { ...state, halt: haltOf(job, state), trial: trialOf(job, state), slots };
}

/** A slot that need not have started. */
export type FoundSlot = Pick<KnownSlot, 'slot'> & Partial<KnownSlot>;

/**
 * The slot that starts at `time`, or else the one that holds it.
 * @param buckets Tells apart the slots of a period in which the bucket count changed.
 */
export async function findSlot(job: DeployedJob, time: number, buckets?: number): Promise<FoundSlot> {
  const current = slotAt(time, job.settings);
  const { slots } = await readSlots(job, { from: slotStart(current), to: time + 1 }, 0);
  const starting = slots.filter(({ slot }) => slotStart(slot) === time);
  const found =
    starting.find(({ slot }) => slot.buckets === (buckets ?? current.buckets)) ??
    starting[0] ??
    slots.find(({ slot }) => slot.time === current.time && slot.buckets === current.buckets);
  return found ?? { slot: current };
}

/** The state of each record's slot, in the same order. Step Functions is asked only about rounds with no summary. */
async function judgeRecords(job: DeployedJob, records: readonly SlotRecord[]): Promise<KnownSlot[]> {
  const open = records.filter((record) => !endedState(record));
  const described = open.toSorted((a, b) => b.startedAt - a.startedAt).slice(0, MAX_DESCRIBED);
  const [asked, listed] = await Promise.all([
    pMap(described, (record) => readSlotState(job, record), { concurrency: 10 }),
    open.length > described.length ? listExecutions(job, 'RUNNING') : [],
  ]);
  const answers = new Map(described.map((record, index) => [record, asked[index]]));
  const running = new Set<string>(listed);
  return records.map((record) => {
    const execution = { status: running.has(record.executionArn) ? 'RUNNING' : 'FAILED' };
    return { slot: record.slot, ...(answers.get(record) ?? slotStanding(record, execution, job)) };
  });
}

/** Whole periods, since a slot of another bucket count can stand in for one of the span's. Of a complete one, only the slots that may not be green. */
async function readPeriods(
  job: DeployedJob,
  starts: readonly number[],
  complete: ReadonlyMap<number, number[]>,
): Promise<SlotRecord[]> {
  const { every, buckets } = job.settings;
  const spans: { from: number; to: number }[] = [];
  for (const start of starts) {
    const notGreen = complete.get(start);
    const last = spans.at(-1);
    if (notGreen && notGreen.length * SLOTS_WORTH_A_QUERY <= buckets) {
      spans.push(...notGreen.map((time) => ({ from: time, to: time + 1 })));
    } else if (last?.to === start && ((start - last.from) / every) * buckets < SLOTS_PER_QUERY) {
      last.to += every;
    } else spans.push({ from: start, to: start + every });
  }
  return (await pMap(spans, ({ from, to }) => readSlotRecords(job, from, to), { concurrency: 8 })).flat();
}

export function periodStartAt({ settings }: DeployedJob, time: number): number {
  return periodOf(slotAt(time, settings)).start;
}

/** The times of the first and the last slot that need a backfill, and the job in which to run it. */
export interface Gaps {
  readonly from: string;
  readonly to: string;
  readonly job: string;
}

/**
 * A follower cannot run a slot before its leader has, and then follows by itself, so its missed slots name the leader.
 * @param slots One with no state has not started.
 */
export function gapsOf({ name, settings }: DeployedJob, slots: readonly FoundSlot[]): Gaps | undefined {
  const times = slots.map(({ slot }) => slot.time).sort();
  if (times[0] === undefined) return undefined;
  const anyMissed = slots.some(({ state = 'missed' }) => state === 'missed');
  return { from: times[0], to: times.at(-1)!, job: anyMissed ? (settings.after ?? name) : name };
}
