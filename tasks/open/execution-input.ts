import { inspect } from 'node:util';
import * as v from 'valibot';
import { WorkflowError, type Settings } from '../../workflows/job/index.ts';
import { HOUR, isSchedulable, nominalSpan, parseTime } from '../../workflows/schedule/index.ts';
import { requireStoreId } from '../shared/refusals.ts';

const TRIGGERS = ['schedule', 'catch-up', 'leader', 'canary'] as const;

/** What an execution may be started with. `{}` runs the slot of its start time. */
export interface ExecutionInput {
  /** Runs the slot that holds this ISO 8601 time. */
  readonly at?: string;
  /** Runs the store with this ID or label, in its latest slot up to `at`, even if it was skipped there. */
  readonly storeId?: string;
  /** Runs exactly the stores with these IDs, in the slot that holds `at`. */
  readonly stores?: readonly string[];
  /** With `storeId` or `stores`, runs this period instead: its ID, or a date in the store's own zone. */
  readonly period?: string;
  /** Runs succeeded and skipped stores again: all of them, or those that finished before the given time. */
  readonly force?: boolean | string;
  /** Runs the slot under an earlier bucket count. */
  readonly buckets?: number;
  /** Set by the schedule, by catch-up, by the job's leader, and for the stores that have halted a version. */
  readonly trigger?: (typeof TRIGGERS)[number];
  /** Set by a leader whose schedule caused the round, so that its follower knows to expect every later slot. */
  readonly scheduled?: boolean;
  /** Set by a redrive: the ARN of an execution for named stores whose work this one takes over. */
  readonly replaces?: string;
}

/** The input, checked, with times as epoch milliseconds. */
export interface CheckedInput {
  readonly at: number;
  readonly buckets: number;
  /** With `stores`, the first of them. */
  readonly storeId: string | undefined;
  readonly stores: readonly string[] | undefined;
  readonly period: string | undefined;
  readonly forceBefore: number | undefined;
  readonly trigger: ExecutionInput['trigger'];
  readonly scheduled: boolean;
  readonly replaces: string | undefined;
}

/** So many of the longest IDs still fit a state's payload. */
export const MAX_LISTED_STORES = 200;

const LIST = `Give from 1 to ${MAX_LISTED_STORES} IDs, and no storeId.`;

/** Each message is a remedy, which follows the field's name and value. */
const schema = v.strictObject(
  {
    at: v.optional(v.string('Give a time such as "2027-01-02T07:00Z".')),
    storeId: v.optional(v.unknown()),
    stores: v.optional(
      v.pipe(v.array(v.unknown(), LIST), v.minLength(1, LIST), v.maxLength(MAX_LISTED_STORES, LIST)),
    ),
    period: v.optional(v.unknown()),
    force: v.optional(v.union([v.boolean(), v.string()], 'Use true, or leave it out.')),
    buckets: v.optional(v.unknown()),
    trigger: v.optional(v.picklist(TRIGGERS, 'Leave it out: the schedule sets it.')),
    scheduled: v.optional(v.unknown()),
    replaces: v.optional(v.string('Leave it out: a redrive sets it.')),
    // The AWS console offers {"Comment": "..."} as a starting point.
    Comment: v.optional(v.unknown()),
  },
  'The fields are at, storeId, stores, period, force and buckets.',
);

export function readExecutionInput(input: unknown, startTime: number, settings: Settings): CheckedInput {
  if (typeof input !== 'object' || input === null || Array.isArray(input)) {
    refuse('The input', input, 'Use {}, or an object such as {"at": "2027-01-02T07:00Z"}.');
  }
  const { success, output, issues } = v.safeParse(schema, input);
  if (!success) {
    const [{ type, path, input: value, message }] = issues;
    refuse(type === 'strict_object' ? 'A field of the input' : String(path?.[0].key), value, message);
  }
  const { at, storeId, stores: list, period, force, buckets = settings.buckets, trigger, scheduled } = output;
  if (typeof buckets !== 'number' || !isSchedulable({ every: settings.every, buckets })) {
    const remedy = `Leave it out, or give a count that fits a period of ${settings.every / HOUR} h.`;
    refuse('buckets', buckets, remedy);
  }
  if (list && storeId !== undefined) refuse('stores', list, LIST);
  const stores = list && [...new Set(list.map(requireStoreId))];
  const id = storeId === undefined ? stores?.[0] : requireStoreId(storeId);

  // A later time would make this execution's own successes look unfinished.
  const forceBefore = typeof force === 'string' ? Math.min(parseTime(force, 'force'), startTime) : startTime;
  return {
    at: at === undefined ? startTime : parseTime(at, 'at'),
    buckets,
    storeId: id,
    stores,
    period: period === undefined ? undefined : readPeriod(period, id),
    forceBefore: force === undefined || force === false ? undefined : forceBefore,
    trigger,
    scheduled: trigger === 'schedule' || (trigger === 'leader' && scheduled === true),
    replaces: stores && output.replaces,
  };
}

function readPeriod(period: unknown, storeId: string | undefined): string {
  if (storeId === undefined) refuse('period', period, 'Give a storeId too, or name a whole slot with at.');
  try {
    return nominalSpan(String(period).trim().toUpperCase()).id;
  } catch {
    return refuse('period', period, 'Give a date such as "2027-01-02", or an ID such as "2027-01-31/P1M".');
  }
}

function refuse(label: string, value: unknown, remedy: string): never {
  const shown = inspect(value, { depth: 0, maxStringLength: 80, maxArrayLength: 3, breakLength: Infinity });
  throw new WorkflowError('InvalidInput', `${label} is ${shown.slice(0, 120)}. ${remedy}`);
}
