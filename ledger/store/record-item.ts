import * as v from 'valibot';
import { formatTime, scheduleFromText, scheduleToText, slotStart } from '../../workflows/schedule/index.ts';
import { periodSchema, periodToItem } from '../kinds/period-item.ts';
import { PeriodRanges, RANGES_TEXT } from '../kinds/period-ranges.ts';
import { requestSchema } from '../kinds/requested.ts';
import { upgradeAccount } from '../older-formats/format-2.ts';
import { checkItem, optionalNumber } from '../table/check-item.ts';
import { storeIdOf, storeKey } from '../table/keys.ts';
import { STORE_FORMAT, type Item } from '../table/table.ts';
import { accountSchema, type Lease, type StoreRecord } from './record.ts';
import { resyncSchema } from './resync.ts';
import { redoSchema } from './round.ts';
import { finishedRunSchema, finishedRunToItem, unfinishedRunToItem } from './run-item.ts';
import { isFinished, isUnfinished, unfinishedRunSchema } from './run.ts';
import { pauseSchema } from './store-pause.ts';
import { streakSchema } from './streak.ts';

/** A lease is a list with no names in it, like a finished run, to keep the leased record within one write unit. */
export function leaseToItem(lease: Lease): unknown[] {
  const { token, startedAt, until, requestId, child, code, alone, round } = lease;
  const { key, slot, redo } = round;
  const stored = redo ? { ...redo, since: undefined } : null;
  const roundPart = [key, slotStart(slot), slot.every, slot.buckets, stored];
  return [token, startedAt, until, requestId, child, code, alone, periodToItem(lease.period), ...roundPart];
}

const [text, number] = [v.string(), v.number()];

const holderPart = [text, number, number, text, text, text, v.boolean(), periodSchema] as const;
const leaseSchema: v.GenericSchema<unknown, Lease> = v.pipe(
  v.tuple([...holderPart, text, number, number, number, v.nullable(redoSchema)]),
  v.transform(([token, startedAt, until, requestId, child, code, alone, period, ...rest]): Lease => {
    const [key, time, every, buckets, redo] = rest;
    const round = { key, slot: { time: formatTime(time), every, buckets }, redo: redo ?? undefined };
    return { token, startedAt, until, requestId, child, code, alone, period, round };
  }),
);

const recordSchema = v.object({
  rev: number,
  label: v.optional(text),
  schedule: v.optional(v.pipe(text, v.transform(scheduleFromText))),
  problem: v.optional(v.object({ message: text, at: number })),
  lease: v.optional(leaseSchema),
  released: optionalNumber,
  periods: v.optional(v.pipe(text, v.regex(RANGES_TEXT))),
  mark: optionalNumber,
  until: optionalNumber,
  pulledBackFrom: optionalNumber,
  streak: v.optional(streakSchema),
  account: v.optional(accountSchema),
  request: v.optional(requestSchema),
  pause: v.optional(pauseSchema),
  resync: v.optional(resyncSchema),
  done: v.optional(v.array(finishedRunSchema), []),
  open: v.optional(v.array(unfinishedRunSchema), []),
});

export function recordFromItem(item: Item): StoreRecord {
  const { rev, released, periods, mark, until, done, open, ...rest } = checkItem(recordSchema, item);
  const runs = [...done, ...open];
  return {
    ...rest,
    account: rest.account && upgradeAccount(rest.account),
    storeId: storeIdOf(item),
    revision: rev,
    releasedAt: released,
    periods: PeriodRanges.fromText(periods ?? ''),
    forgottenBefore: mark ?? 0,
    windowEnd: until,
    runs,
    olderRuns: [],
    stored: { runs, label: rest.label },
    // A claim makes the item with nothing but a lease. Only a write of the whole record sets the mark.
    includesFormat1: mark !== undefined,
  };
}

export function recordToItem(record: StoreRecord): Item {
  const { label, schedule, problem, lease, pulledBackFrom, streak, account, request, pause, resync, runs } =
    record;
  const open = runs.filter(isUnfinished).map(unfinishedRunToItem);
  return {
    ...storeKey(record.storeId, 'record'),
    v: STORE_FORMAT,
    rev: record.revision,
    label,
    schedule: schedule && scheduleToText(schedule),
    problem,
    lease: lease && leaseToItem(lease),
    released: record.releasedAt,
    periods: record.periods.toText(),
    mark: record.forgottenBefore,
    until: record.windowEnd,
    pulledBackFrom,
    streak,
    account: account && {
      ...account,
      fromLeader: account.fromLeader?.map(periodToItem),
      dropped: account.dropped?.map(periodToItem),
    },
    request,
    pause,
    resync,
    done: runs.filter(isFinished).map(finishedRunToItem),
    open: open.length > 0 ? open : undefined,
  };
}

/** About how many bytes DynamoDB bills for a value, and never fewer. */
export function billedSize(value: unknown): number {
  if (typeof value === 'string') return Buffer.byteLength(value);
  if (typeof value === 'number') return 1 + Math.ceil(String(value).replace(/0+$/, '').length / 2);
  if (typeof value !== 'object' || value === null) return 1;
  let size = 3;
  for (const [name, part] of Object.entries(value)) {
    if (part !== undefined) size += 1 + (Array.isArray(value) ? 0 : name.length) + billedSize(part);
  }
  return size;
}
