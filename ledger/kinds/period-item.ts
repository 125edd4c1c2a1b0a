import * as v from 'valibot';
import { nominalSpan } from '../../workflows/schedule/index.ts';
import { periodKey, type RunPeriod } from './run-period.ts';

/** In the order in which they are stored. */
const OWED_FIELDS = ['settledIn', 'share', 'wholeStart', 'previousEnd', 'leadersSlot'] as const;

/** A period is its key, followed by its bounds unless its ID implies them, and by what else an owed one has. */
export function periodToItem(period: RunPeriod): unknown {
  const { start, end } = nominalSpan(period.id);
  const key = periodKey(period);
  const more = period.kind === 'owed' ? OWED_FIELDS.map((field) => period[field]) : [];
  const rest = more
    .slice(0, more.findLastIndex((value) => value !== undefined) + 1)
    .map((value) => value ?? null);
  const isImplied = period.start === start && period.end === end && rest.length === 0;
  return isImplied ? key : [key, period.start, period.end, ...rest];
}

export const periodSchema: v.GenericSchema<unknown, RunPeriod> = v.pipe(
  v.union([v.string(), v.tupleWithRest([v.string(), v.number(), v.number()], v.nullable(v.number()))]),
  v.transform((stored): RunPeriod => {
    const [key, start, end, ...rest] = typeof stored === 'string' ? [stored] : stored;
    const [, owed, requested, id = ''] = /^(?:(each):|now(\d+):)?(.*)$/.exec(key) ?? [];
    const span = start === undefined || end === undefined ? nominalSpan(id) : { id, start, end };
    if (requested) return { ...span, kind: 'requested', requested: Number(requested) };
    const [settledIn, share, wholeStart, previousEnd, leadersSlot] = rest.map((value) => value ?? undefined);
    return owed ? { ...span, kind: 'owed', share, wholeStart, settledIn, previousEnd, leadersSlot } : span;
  }),
);
