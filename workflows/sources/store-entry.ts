import { inspect, types } from 'node:util';
import { remember } from '../collections.ts';
import { WorkflowError } from '../job/workflow-errors.ts';
import { InvalidField } from '../schedule/invalid-field.ts';
import type { Placing } from '../schedule/placement.ts';
import {
  readSchedule,
  refuseUnused,
  SCHEDULE_FIELDS,
  type ScheduleFields,
} from '../schedule/schedule-fields.ts';
import { describeSchedule, fitsSlots, scheduleToText, type Schedule } from '../schedule/schedule.ts';
import { MINUTE, slotLength } from '../schedule/slots.ts';
import { readLifetime, type GivenLifetime } from './lifetime.ts';
import { isScalar, type StoreId } from './store-id.ts';

/** A store as a source may give it. A schedule field that is missing, null or empty takes the job's value. */
export interface Store {
  readonly id: StoreId;
  /** A name that people know the store by, such as its domain. It works wherever the ID does. */
  readonly label?: string | null | undefined;
  /** An IANA name, such as `America/New_York`. */
  readonly timeZone?: string | null | undefined;
  /** `hour`, `day`, `week`, `month`, `quarter` or `year`, or a count such as `6 hours` or `2 weeks`. */
  readonly every?: string | null | undefined;
  /** A date on which one of the store's periods starts. An instant stands for its date in the store's zone. */
  readonly anchor?: Date | string | null | undefined;
  /** The local days on which a daily or hourly store runs: `weekdays`, or a list such as `['monday', 'thursday']`. */
  readonly onlyOn?: string | readonly (string | number)[] | null | undefined;
  /** The day on which a weekly store's period starts and it runs: a name such as `monday`, or 1 for Monday to 7. */
  readonly dayOfWeek?: string | number | null | undefined;
  /** The day on which a monthly store's period starts and it runs, from 1 to 31. A shorter month uses its last day. */
  readonly dayOfMonth?: number | string | null | undefined;
  /** A local time such as `08:00`, or a span such as `22:00-04:00`. A `Date` is taken only from a Prisma model's `@db.Time` field. */
  readonly at?: string | number | Date | null | undefined;
  /** When the store began to owe periods, which `periods: 'each'` needs. A date alone is the start of that local day. */
  readonly activeFrom?: Date | string | null | undefined;
  /** When the store stops owing. That instant is not included, but a date alone includes all of that local day. */
  readonly activeUntil?: Date | string | null | undefined;
}

export const STORE_FIELDS = ['label', ...SCHEDULE_FIELDS, 'activeFrom', 'activeUntil'] as const;

export type StoreField = (typeof STORE_FIELDS)[number];

/** The key under which a source says why it could not read a store. No column of a user's row can have it. */
export const PROBLEM = Symbol.for('daywheel.problem');

/** What a source says about a store besides its ID, not yet checked. */
export type StoreFields = { readonly [Field in StoreField]?: unknown } & { readonly [PROBLEM]?: string };

/** A store as Daywheel passes it around: checked, and plain JSON. Times are in epoch milliseconds. */
export interface StoreEntry extends GivenLifetime {
  id: string;
  label?: string;
  /** Present only when it differs from the job's. Stores with equal schedules share one object. */
  schedule?: Schedule;
  /** Why the store cannot be run: the field, its value and the remedy. */
  problem?: string;
}

/** A store's own schedule, or why it has none that can be used. With neither, or with a problem, the job's places it. */
type OwnSchedule = Readonly<Pick<StoreEntry, 'schedule' | 'problem'>>;

export const MAX_LABEL_LENGTH = 120;

const EACH_RUNS_ALL_DAYS = "periods is 'each', which runs every period and can leave no day out.";

/** Anchors that are instants differ for every store, and keeping an answer for each would fill the Lambda's memory. */
const MAX_REMEMBERED = 100_000;

/** Returns a function that reads a store's schedule fields, and does the work once for each distinct set of values. */
export function scheduleReader(placing: Placing): (fields: ScheduleFields) => OwnSchedule {
  const { schedule: base, cadence, periods } = placing;
  if (periods === 'each' && base.onlyOn) {
    throw new WorkflowError('InvalidJob', `${EACH_RUNS_ALL_DAYS} Remove onlyOn from StoreJob.`);
  }
  const byValues = new Map<string, OwnSchedule>();
  const bySchedule = new Map<string, OwnSchedule>([[scheduleToText(base), {}]]);
  const check = (schedule: Schedule): OwnSchedule => {
    if (periods === 'each' && schedule.onlyOn) {
      return { problem: `${EACH_RUNS_ALL_DAYS} Remove the store's onlyOn.` };
    }
    if (fitsSlots(schedule, cadence)) return { schedule };
    return {
      problem:
        `every and timeZone make this store run ${describeSchedule(schedule)}, and such a period can be shorter than ` +
        `the job's slots of ${slotLength(cadence) / MINUTE} minutes. Raise buckets on StoreJob, or lengthen every.`,
    };
  };
  const read = (fields: ScheduleFields): OwnSchedule => {
    try {
      // A source that gives `every` may keep a field for the stores whose period uses it. With any other, none does.
      if (!('every' in fields)) refuseUnused(fields, base);
      const schedule = readSchedule(fields, base);
      return remember(bySchedule, scheduleToText(schedule), () => check(schedule));
    } catch (error) {
      return { problem: problemOf(error) };
    }
  };
  return (fields) => {
    const key = keyOf(fields);
    if (byValues.size >= MAX_REMEMBERED) return byValues.get(key) ?? read(fields);
    return remember(byValues, key, () => read(fields));
  };
}

function keyOf(fields: ScheduleFields): string {
  let key = 'every' in fields ? '+' : '-';
  for (const field of SCHEDULE_FIELDS) {
    const value = fields[field] ?? '';
    if (typeof value === 'string') key += `"${value}\0`;
    else {
      key += types.isDate(value) ? `${value.getTime()}ms\0` : `${inspect(value, { maxArrayLength: null })}\0`;
    }
  }
  return key;
}

/** Puts a store's entry together. A bad value becomes its `problem`, so that it holds up no other store. */
export function readEntry(id: string, fields: StoreFields, own: OwnSchedule, placing: Placing): StoreEntry {
  const entry: StoreEntry = { id, ...own };
  if (fields[PROBLEM]) entry.problem = fields[PROBLEM];
  const label = readLabel(fields.label);
  if (label) entry.label = label;
  try {
    checkSpelling(fields);
    Object.assign(entry, readLifetime(fields, (own.schedule ?? placing.schedule).timeZone, placing.periods));
  } catch (error) {
    entry.problem ??= problemOf(error);
  }
  return entry;
}

/** A label is only a name, so one that is not text is left out and fails nothing. */
export function readLabel(value: unknown): string | undefined {
  if (!isScalar(value)) return undefined;
  const text = String(value).trim().toWellFormed();
  if (text.length <= MAX_LABEL_LENGTH) return text || undefined;
  // Cutting by code points leaves no half of an emoji at the end.
  return Array.from(text.slice(0, 2 * MAX_LABEL_LENGTH))
    .slice(0, MAX_LABEL_LENGTH)
    .join('')
    .trimEnd();
}

/** Labels are compared in this form, so any letter case finds a store. */
export function foldLabel(label: string): string {
  return label.trim().normalize().toLowerCase();
}

/** Each field by its all lower-case and its snake-case name, as a table's column may have it. */
const MISSPELLINGS = STORE_FIELDS.flatMap((field) =>
  [field.toLowerCase(), field.replace(/[A-Z]/g, '_$&').toLowerCase()]
    .filter((wrong) => wrong !== field)
    .map((wrong) => ({ field, wrong })),
);

/** A source may return whole rows, so other keys are ignored. But a `timezone` that was ignored would mean the wrong hour. */
function checkSpelling(fields: StoreFields): void {
  for (const { field, wrong } of MISSPELLINGS) {
    if (wrong in fields && !(field in fields)) {
      const remedy = `Daywheel reads it only under the name ${field}.`;
      throw new InvalidField(wrong, Reflect.get(fields, wrong), remedy);
    }
  }
}

function problemOf(error: unknown): string {
  if (error instanceof InvalidField || error instanceof WorkflowError) return error.message;
  throw error;
}
