import pMap from 'p-map';
import { endedEarly, slotId } from '../../ledger/slots/index.ts';
import { CUT_OFF, type ErrorInfo, type Failure, type StoreOnHold } from '../../ledger/store/index.ts';
import { groupBy } from '../../workflows/collections.ts';
import { formatTime, periodOf } from '../../workflows/schedule/index.ts';
import { noticeOfHalt, type HaltNotice } from '../actions/pause.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { describeExecution, executionUrl } from '../aws/executions.ts';
import { readHooks, type HookTrouble } from '../health/hooks.ts';
import type { KnownSlot } from '../health/slot-states.ts';
import { readTrouble } from '../health/trouble.ts';
import { failedBeforeRecording, type EndedSlot } from '../health/unrecorded-slots.ts';

/** A store that has failed in a period, and has not finished there since. */
export interface StoreFailure extends Omit<Failure, 'slot' | 'period'> {
  readonly slot: string;
  readonly period: string;
  /** Set if no execution of that slot has gone wrong, as when the store was run by name. The slot's own page then does not list it. */
  readonly outsideSlot?: true | undefined;
  /** The page of its execution in the AWS console. */
  readonly url?: string | undefined;
}

/** Failures whose errors differ at most in store IDs, labels and long numbers. */
export interface FailureGroup {
  /** That of the newest. */
  readonly error: ErrorInfo;
  /** Failed runs. A store that failed in two periods counts twice here, and once in `distinctStores`. */
  readonly count: number;
  readonly distinctStores: number;
  /** Newest first, up to the limit that was asked for. */
  readonly stores: StoreFailure[];
}

/** A slot whose execution ended before it could judge its stores, as when the database was down. */
export interface SlotFailure {
  readonly slot: string;
  readonly error: ErrorInfo;
  readonly executionArn: string;
  readonly url?: string | undefined;
}

/** Stores that do not run until a person acts, the latest first. */
export interface StoresOnHold {
  readonly count: number;
  readonly stores: StoreOnHold[];
}

/** What is wrong with a job now. */
export interface Failures {
  readonly job: string;
  readonly since: string;
  /** Set while the job runs no store, because it has stopped itself. */
  readonly halt?: HaltNotice | undefined;
  /** Failed runs in all groups, and the stores that they belong to. */
  readonly failed: number;
  readonly distinctStores: number;
  /** Largest first. */
  readonly groups: FailureGroup[];
  /** Newest first. */
  readonly slots: SlotFailure[];
  /** The stores that are paused or need action, up to the limit, and how many there are. They are no failures. */
  readonly paused: StoresOnHold;
  readonly needsAction: StoresOnHold;
  /** Set if so many need action that the job itself must be at fault. */
  readonly tooManyNeedAction: boolean;
  /** Slots that ended red, and whose stores have all finished since. They need no redrive. */
  readonly mended: string[];
  /** These change no store's outcome. */
  readonly hooks: HookTrouble[];
}

/** Which failures to list. */
interface FailuresOptions {
  /** Epoch milliseconds. @default - all that the ledger keeps */
  readonly since?: number | undefined;
  /** How many stores each group names. @default - all */
  readonly limit?: number | undefined;
  /** Also finds executions that failed before their slot's record named them. That lists executions, which is too dear for a poll. */
  readonly unrecorded?: boolean | undefined;
}

/** The job's failed stores, grouped by error, however their runs were started. */
export async function listFailures(job: DeployedJob, options: FailuresOptions = {}): Promise<Failures> {
  const { since, limit, unrecorded } = options;
  const [trouble, hooks] = await Promise.all([readTrouble(job, { since }), readHooks(job)]);
  const { span, slots, failures, halt, onHold, tooManyNeedAction } = trouble;
  const recorded = await pMap(slots.filter(endedEarly), (known) => whyEndedEarly(job, known), {
    concurrency: 10,
  });
  const all = [...recorded, ...(unrecorded ? await failedBeforeRecording(job, span, slots) : [])];
  const wholeSlots = new Map<string, SlotFailure>();
  for (const { slot, error, executionArn } of all) {
    wholeSlots.set(slotId(slot), {
      slot: slot.time,
      error,
      executionArn,
      url: executionUrl(job, executionArn),
    });
  }
  const troubled = new Set(
    slots.flatMap(({ slot, state, record }) => (record && state !== 'green' ? slot.time : [])),
  );
  const heldAs = (state: StoreOnHold['state']): StoresOnHold => {
    const stores = onHold.filter((store) => store.state === state);
    return { count: stores.length, stores: stores.slice(0, limit) };
  };
  return {
    job: job.name,
    since: formatTime(span.from),
    halt: noticeOfHalt(halt),
    failed: failures.length,
    distinctStores: countStores(failures),
    groups: groupByError(failures).map((group) => ({
      error: group[0]!.error,
      count: group.length,
      distinctStores: countStores(group),
      stores: group.slice(0, limit).map((failure) => reportFailure(job, failure, troubled)),
    })),
    slots: [...wholeSlots.values()].sort((a, b) => b.slot.localeCompare(a.slot)),
    paused: heldAs('paused'),
    needsAction: heldAs('needsAction'),
    tooManyNeedAction,
    mended: slots.flatMap(({ slot, state }) => (state === 'mended' ? slot.time : [])).reverse(),
    hooks: hooks.trouble,
  };
}

async function whyEndedEarly(job: DeployedJob, { slot, record, error }: KnownSlot): Promise<EndedSlot> {
  const { executionArn } = record!;
  error ??= (await describeExecution(job, executionArn))?.error ?? CUT_OFF;
  return { slot, executionArn, error };
}

export function countStores(failures: readonly Failure[]): number {
  return new Set(failures.map(({ storeId }) => storeId)).size;
}

/** The largest group first, each in the order given. */
export function groupByError(failures: readonly Failure[]): Failure[][] {
  return [...groupBy(failures, errorPattern).values()].sort((a, b) => b.length - a.length);
}

function reportFailure(job: DeployedJob, failure: Failure, troubled: ReadonlySet<string>): StoreFailure {
  const { slot, period = periodOf(slot) } = failure;
  const outsideSlot = !troubled.has(slot.time) || undefined;
  const url = executionUrl(job, failure.executionArn);
  return { ...failure, slot: slot.time, period: period.id, outsideSlot, url };
}

/** Short numbers stay, since HTTP 401 and HTTP 503 are different troubles. */
function errorPattern({ storeId, label, error: { name, message } }: Failure): string {
  // A name counts only as a whole word, or the store "5" would change "HTTP 503".
  const without = (text: string, word: string): string =>
    text.replaceAll(word, (_, at: number) =>
      /\w/.test((text[at - 1] ?? '') + (text[at + word.length] ?? '')) ? word : '#',
    );
  const words = without(label ? without(message, label) : message, storeId);
  return `${name}: ${words.replaceAll(/\b(?=[\w-]*\d)[\w.:-]{4,}(?<=\w)/g, '#')}`;
}
