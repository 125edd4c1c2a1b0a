import * as v from 'valibot';
import { periodSchema, periodToItem } from '../kinds/period-item.ts';
import { optionalNumber, optionalText } from '../table/check-item.ts';
import { slotSchema } from './round.ts';
import {
  checkpointSchema,
  errorSchema,
  INTERRUPTIONS,
  usageSchema,
  windowSchema,
  type FinishedRun,
  type StoredResult,
  type UnfinishedRun,
} from './run.ts';

/**
 * A finished run is a list with no names in it. Every write of a record is billed by its size,
 * so the smaller its rows are, the less often they must move to a history item.
 */
export function finishedRunToItem(run: FinishedRun): unknown[] {
  const common = [run.status[0]! + run.status[1], periodToItem(run.period), run.at, run.codes];
  if (run.status === 'expired') return common;
  if (run.status === 'skipped') return [...common, run.attempts, run.reason];
  const { attempts, window, ms, result, count } = run;
  const stored = result && ('json' in result ? result.json : result);
  const row = [...common, attempts, window.since ?? null, window.until, ms, stored ?? null];
  return count ? [...row, count] : row;
}

const rowStart = [periodSchema, v.number(), v.array(v.string())] as const;

const resultSchema: v.GenericSchema<unknown, StoredResult> = v.union([
  v.pipe(
    v.string(),
    v.transform((json) => ({ json })),
  ),
  v.object({ dropped: v.string() }),
  v.object({ apart: v.literal(true) }),
]);

const windowPart = [v.nullable(v.number()), v.number()] as const;
const resultPart = [v.nullable(resultSchema), optionalNumber] as const;

export const finishedRunSchema: v.GenericSchema<unknown, FinishedRun> = v.union([
  v.pipe(
    v.tuple([v.literal('su'), ...rowStart, v.number(), ...windowPart, v.number(), ...resultPart]),
    v.transform(([, period, at, codes, attempts, since, until, ms, result, count]): FinishedRun => {
      const window = { since: since ?? undefined, until };
      const rest = { result: result ?? undefined, ...(count && { count }) };
      return { status: 'succeeded', period, at, codes, attempts, window, ms, ...rest };
    }),
  ),
  v.pipe(
    v.tuple([v.literal('sk'), ...rowStart, v.number(), v.string()]),
    v.transform(([, period, at, codes, attempts, reason]): FinishedRun => {
      return { status: 'skipped', period, at, codes, attempts, reason };
    }),
  ),
  v.pipe(
    v.tuple([v.literal('ex'), ...rowStart]),
    v.transform(([, period, at, codes]): FinishedRun => ({ status: 'expired', period, at, codes })),
  ),
]);

export function unfinishedRunToItem(run: UnfinishedRun): object {
  return { ...run, period: periodToItem(run.period) };
}

const openRun = {
  period: periodSchema,
  at: v.number(),
  codes: v.array(v.string()),
  slot: slotSchema,
  rounds: v.record(v.string(), usageSchema),
  window: v.optional(windowSchema),
  checkpoint: v.optional(checkpointSchema),
  progress: v.optional(v.object({ done: optionalNumber, total: optionalNumber, note: optionalText })),
  carriedAt: optionalNumber,
  child: optionalText,
  replaces: v.optional(v.object({ ...windowSchema.entries, at: optionalNumber })),
};

export const unfinishedRunSchema: v.GenericSchema<unknown, UnfinishedRun> = v.variant('status', [
  v.object({
    ...openRun,
    status: v.literal('waiting'),
    why: v.optional(v.picklist(INTERRUPTIONS)),
    notBefore: optionalNumber,
    error: v.optional(errorSchema),
  }),
  v.object({ ...openRun, status: v.literal('failed'), error: errorSchema }),
  v.object({ ...openRun, status: v.literal('unselected') }),
]);
