import { PARTITIONS } from '../table/keys.ts';
import type { Ledger } from '../table/table.ts';

/** One item takes 1,000 writes a second at most and a booking may need several, so a higher limit is split. */
const MAX_TURNS_PER_ITEM = 250;

/** How a limit is spread over the table's items. */
export interface Spacing {
  readonly items: number;
  /** Milliseconds between two turns of one item, in whole microseconds, which keep the stored sums exact. */
  readonly gap: number;
}

/** A task's request for turns in a row. Times are in milliseconds. */
interface Booking {
  /** Which of the items to book on, from 0. */
  readonly item: number;
  /** Which of the job's limits, if they have names. */
  readonly name?: string | undefined;
  readonly count: number;
  /** The longest wait that it may join. */
  readonly tolerance: number;
  /** When the store had its first turn. With one, it may also join any wait behind a store that began no earlier. */
  readonly begunAt: number | undefined;
}

export function spacingOf(perSecond: number): Spacing {
  const items = Math.ceil(perSecond / MAX_TURNS_PER_ITEM);
  return { items, gap: Math.ceil((1_000_000 * items) / perSecond) / 1000 };
}

/**
 * An item holds the time of its next free turn, and a task books turns by moving that time on.
 * @returns The time of the first turn, or undefined if other stores come first. A denied booking uses no turn.
 */
export async function bookTurns(
  { table }: Pick<Ledger, 'table'>,
  { gap }: Spacing,
  { item, name, count, tolerance, begunAt }: Booking,
  askedAt: number,
): Promise<number | undefined> {
  const key = { pk: PARTITIONS.rate + (name === undefined ? item : `${name}#${item}`), sk: 'next' };
  const [now, span] = [microseconds(askedAt), count * microseconds(gap)];
  const latest = now + microseconds(tolerance);
  const values = { now, span, latest, fresh: now + span, begunAt: begunAt ?? askedAt };

  const isBusy = '#next >= :now';
  const mayJoin = begunAt === undefined ? '#next <= :latest' : '(#next <= :latest OR #begunAt >= :begunAt)';
  const book = (next: string, condition: string): ReturnType<typeof table.update> =>
    table.update(key, { set: [`#next = ${next}`, '#begunAt = :begunAt'], condition, values });
  const booked =
    (await book('#next + :span', `${isBusy} AND ${mayJoin}`)) ?? (await book(':fresh', `NOT ${isBusy}`));
  return booked && ((booked.next as number) - span) / 1000;
}

function microseconds(ms: number): number {
  return Math.round(ms * 1000);
}
