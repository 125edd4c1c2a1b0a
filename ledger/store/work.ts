import { hash } from 'node:crypto';
import type { JobPeriod } from '../../workflows/job/index.ts';
import { dateAt, dateText, isDateId, toPeriod, type Schedule } from '../../workflows/schedule/index.ts';
import { kindOf } from '../kinds/kinds.ts';
import type { RunPeriod } from '../kinds/run-period.ts';
import type { StoreRecord } from './record.ts';
import type { Checkpoint, WaitingRun, Window } from './run.ts';

// What a handler is told of its work: the window, the period and the key.

/** What the attempt covers. A cursor means nothing outside the window that it was made in, so one that resumes keeps that. */
export function planWork(
  record: StoreRecord,
  run: WaitingRun,
  resumed: Checkpoint | undefined,
): { window: Window; isResync: true | undefined } {
  if (resumed) return { window: { since: resumed.since, until: resumed.until }, isResync: resumed.isResync };
  const kind = kindOf(run.period);
  const usual = kind.windowOf(record, run);
  const wider = kind.resyncWindow(record, usual);
  return { window: wider ?? usual, isResync: wider && true };
}

/** The period as `run` gets it. */
export function jobPeriodOf(period: RunPeriod, schedule: Schedule): JobPeriod {
  const { id, start } = period;
  const { share, isDatedByStart } = kindOf(period).extentOf(period, schedule);
  // The ID has the date in the zone that the store had when the period was made, unless its start was cut off.
  const date = isDateId(id) && !isDatedByStart ? id.slice(0, 10) : dateText(dateAt(start, schedule.timeZone));
  return { ...toPeriod(period), date, share };
}

/** Outside systems remember these keys, so the formula never changes. */
export function idempotencyKeyOf(
  jobName: string,
  storeId: string,
  period: RunPeriod,
  resyncAt: number | undefined,
): string {
  const parts = [jobName, storeId, ...kindOf(period).keyOf(period)];
  if (resyncAt) parts.push('resync', resyncAt);
  return hash('sha256', JSON.stringify(parts), 'hex').slice(0, 32);
}
