import { isBridgeId, periodAt, periodFrom, spanId, type Schedule } from '../../workflows/schedule/index.ts';
import type { Account } from '../store/record.ts';
import type { OwedPeriod } from './run-period.ts';

/** The first period that the account owes after its cursor. */
export function cutNextPeriod(account: Account, schedule: Schedule): OwedPeriod | undefined {
  const next = cutToLifetime(account, schedule);
  if (!next) return undefined;
  // A period that was dropped may have charged. If any of it is owed again, it comes back with its own key and steps.
  const dropped = (account.dropped ?? []).filter(({ start }) => start >= account.firstStart);
  const [back] = dropped
    .filter(({ start, end }) => start < next.end && next.start < end)
    .sort((a, b) => a.start - b.start);
  if (back && back.start <= next.start) return back;
  const isTaken = back !== undefined || account.dropped?.some(({ id }) => id === next.id);
  if (!isTaken) return next;
  const rest = periodBetween(next.start, back?.start ?? next.end, schedule);
  // A later part that was dropped has the key of the whole period's start, so the part that begins there takes the next free one.
  const keys = new Set(account.dropped?.map(({ start, wholeStart = start }) => wholeStart));
  let key = rest.start;
  while (keys.has(key)) key++;
  return key === rest.start ? rest : { ...rest, wholeStart: key };
}

function cutToLifetime(account: Account, schedule: Schedule): OwedPeriod | undefined {
  const { lifetimes, cursor = 0, firstStart, lastDateId } = account;
  const floor = Math.max(cursor, firstStart);
  const lifetime = lifetimes.find(({ from, until = Infinity }) => until > Math.max(floor, from));
  if (!lifetime) return undefined;
  const { from, until = Infinity } = lifetime;
  const start = Math.max(floor, from);
  const whole = periodAt(schedule, start);

  // The whole period's ID and key may have been used for the part before the floor, or under another schedule.
  if (whole.start < floor || periodFrom(schedule, whole.start, lastDateId).id !== whole.id) {
    return periodBetween(start, Math.min(until, periodFrom(schedule, start, lastDateId).end), schedule);
  }
  if (start === whole.start && until >= whole.end) return { ...whole, kind: 'owed' };
  const cut = periodBetween(start, Math.min(until, whole.end), schedule);
  return { ...cut, id: whole.id, wholeStart: start === whole.start ? undefined : whole.start };
}

/** A period that is named by its bounds, and keyed by its own start. */
export function periodBetween(start: number, end: number, schedule: Schedule): OwedPeriod {
  return { kind: 'owed', id: spanId(start, end), start, end, share: shareOfSpan(start, end, schedule) };
}

/** How many whole periods the period is worth. A bridge of format 2 has no share stored. */
export function shareOfPeriod(period: OwedPeriod, schedule: Schedule): number {
  return period.share ?? (isBridgeId(period.id) ? shareOfSpan(period.start, period.end, schedule) : 1);
}

function shareOfSpan(start: number, end: number, schedule: Schedule): number {
  let share = 0;
  for (let time = start; time < end;) {
    const whole = periodAt(schedule, time);
    share += (Math.min(end, whole.end) - time) / (whole.end - whole.start);
    time = whole.end;
  }
  return share;
}
