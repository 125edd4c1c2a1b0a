import * as v from 'valibot';
import { periodSchema, periodToItem } from '../kinds/period-item.ts';
import { optionalNumber } from '../table/check-item.ts';
import type { FinishedRun, StoredResult, UnfinishedRun } from './run.ts';

/**
 * A finished run is a list with no names in it. Every write of a record is billed by its size,
 * so the smaller its rows are, the less often they must move to a history item.
 */
export function finishedRunToItem(run: FinishedRun): unknown[] {
  const common = [run.status[0]! + run.status[1], periodToItem(run.period), run.at, run.codes];
  if (run.status === 'expired') return common;
  if (run.status === 'skipped') return [...common, run.attempts, run.reason];
  const { attempts, window, ms, result, count, resyncAt } = run;
  const stored = result && ('json' in result ? result.json : result);
  const row = [...common, attempts, window.since ?? null, window.until, ms, stored ?? null];
  return resyncAt ? [...row, count ?? 0, resyncAt] : count ? [...row, count] : row;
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
const resultPart = [v.nullable(resultSchema), optionalNumber, optionalNumber] as const;

export const finishedRunSchema: v.GenericSchema<unknown, FinishedRun> = v.union([
  v.pipe(
    v.tuple([v.literal('su'), ...rowStart, v.number(), ...windowPart, v.number(), ...resultPart]),
    v.transform(([, period, at, codes, attempts, since, until, ms, result, count, resyncAt]): FinishedRun => {
      const window = { since: since ?? undefined, until };
      const rest = { result: result ?? undefined, ...(count && { count }), ...(resyncAt && { resyncAt }) };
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
