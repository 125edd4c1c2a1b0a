import { DateTime } from 'luxon';

/** From `start` up to `end`, in epoch milliseconds. A list of spans is a set of time. */
export type Span = { start: number; end: number };

export const overlaps = (a: Span, b: Span) => Math.max(a.start, b.start) < Math.min(a.end, b.end);

export function without(spans: Span[], cuts: Span[]) {
  const cut = (left: Span[], { start, end }: Span) =>
    left
      .flatMap((span) => [
        { start: span.start, end: Math.min(span.end, start) },
        { start: Math.max(span.start, end), end: span.end },
      ])
      .filter(isSome);
  return cuts.filter(isSome).reduce(cut, spans.filter(isSome));
}

const isSome = ({ start, end }: Span) => start < end;
export const before = (end: number) => ({ start: -Infinity, end });
export const after = (start: number) => ({ start, end: Infinity });

/**
 * What one account owes, worked out from what its source said. It shares no code with the product.
 * Daywheel learns of a change at some moment within a task, and the rules leave it a few choices. So there are two
 * answers: the time that must be charged, and the time that may be.
 */
export class AccountModel {
  /** Daywheel may know nothing of the lifetime, until the source gives it again. */
  isForgotten = false;
  private lifetime?: Span;
  /** What stays owed of earlier lifetimes. */
  private earlier = { must: [] as Span[], may: [] as Span[] };
  /** Periods run in order, so time that a change adds behind a period that has begun is not owed. */
  private passed: Span[] = [];
  private reached = -Infinity;
  private readonly settled: Span[] = [];

  get must() {
    return without([...this.earlier.must, ...(this.lifetime ? [this.lifetime] : [])], this.passed);
  }

  get may() {
    return [...this.earlier.may, ...(this.lifetime ? [this.lifetime] : [])];
  }

  /** The source gave this lifetime to a task that took note of it at some time within `when`. */
  see(lifetime: Span, when: Span) {
    const { lifetime: old, earlier } = this;
    this.passed = without([before(this.reached)], this.must);
    if (old && lifetime.start > old.start) {
      const upTo = (end: number) => ({ start: old.start, end: Math.min(end, lifetime.start) });
      const hasEnd = old.end < Infinity;
      // An end that was announced and has not come yet may count as seen, or not.
      const wasReal = old.end <= when.start || this.settled.some((span) => overlaps(span, old));
      if (wasReal && !this.isForgotten) {
        earlier.must.push(upTo(Math.min(old.end, when.start)));
      }
      if (hasEnd || this.settled.some(({ end }) => end > old.start)) {
        earlier.may.push(upTo(hasEnd ? old.end : when.end));
      }
    }
    // From its start on, the present lifetime alone says what is owed.
    earlier.must = without(earlier.must, [after(lifetime.start)]);
    this.lifetime = lifetime;
    this.isForgotten = false;
  }

  begin({ end }: Span) {
    this.reached = Math.max(this.reached, end);
  }

  settle(span: Span) {
    this.begin(span);
    this.settled.push(span);
  }

  /** Daywheel may have forgotten the lifetimes that it has seen, and have forgiven all that came before `time`. */
  forget(time = -Infinity) {
    this.earlier.must = [];
    this.isForgotten = true;
    this.reached = Math.max(this.reached, time);
    this.passed = [before(this.reached)];
  }
}

/** How many of a schedule's days or weeks the span is worth. */
export function shareOf(span: Span, zone: string, unit: 'day' | 'week') {
  let share = 0;
  for (let from = DateTime.fromMillis(span.start, { zone }).startOf(unit); +from < span.end;) {
    const to = from.plus({ [unit]: 1 });
    share += (Math.min(+to, span.end) - Math.max(+from, span.start)) / (+to - +from);
    from = to;
  }
  return share;
}

export function midnight(date: string, zone: string) {
  return +DateTime.fromISO(date, { zone });
}
