import { bookTurns, spacingOf, type Spacing } from '../../ledger/job/index.ts';
import type { Services } from '../shared/services.ts';
import { ThrottleCalls } from './throttle-calls.ts';

/** A turn that is this near counts as free. It covers the time that a booking takes. */
const NEAR = 50;

/** A store that has begun may join a wait of this long, or of one turn, behind stores that began before it. */
const SHORT_WAIT = 500;

/** One booking takes turns for at most this long, so that no burst gets far ahead of a store with priority. */
const LONGEST_BOOKING = 250;

const LONGEST_RETRY = 5000;

/**
 * Books turns for the stores of one task, so that calls are spaced evenly across all of a job's Lambdas.
 *
 * If every store got an equal share, all of them could run out of time together and start again for ever.
 * So a store gets its first turn only when the stores that have begun leave one free, and when those want more than
 * there is, the one that began first goes first. No turn is booked before its caller asks, or far ahead of its time.
 */
export class RateLimit {
  /** Milliseconds between two turns of the job. */
  readonly gap: number;
  private readonly spacing: Spacing | undefined;
  /** The stores that have a caller without a turn, in the order in which they asked. */
  private readonly asking = new Set<ThrottleCalls>();
  /** When the turns that this task booked last are over. */
  private freeAt = 0;
  private booking = false;
  /** When each item was last seen to be free. Picked at random, some would stand idle while others have a queue. */
  private readonly itemsFreeAt: number[];
  private cancelTimer: (() => void) | undefined;

  /** @param name Which of the job's limits this is, if they have names. */
  constructor(
    private readonly services: Pick<Services, 'settings' | 'clock' | 'table'>,
    private readonly name?: string,
  ) {
    const { settings } = services;
    const rateLimit = name === undefined ? settings.rateLimit : settings.namedRateLimits?.[name];
    this.spacing = rateLimit === undefined ? undefined : spacingOf(rateLimit);
    this.gap = this.spacing?.gap ?? 0;
    // Each task first tries them in an order of its own.
    this.itemsFreeAt = Array.from({ length: this.spacing?.items ?? 0 }, () => services.clock.random());
  }

  forStore(stopAt: number): ThrottleCalls {
    return new ThrottleCalls(this.services.clock, stopAt, this.spacing && this);
  }

  /** Is called whenever the store starts or stops wanting turns. */
  update(store: ThrottleCalls): void {
    if (store.unbooked.length > 0) this.asking.add(store);
    else this.asking.delete(store);
    this.planBooking();
  }

  private planBooking(): void {
    const { clock } = this.services;
    this.cancelTimer?.();
    const [first] = this.inLine();
    if (!first || this.booking) return;
    // A store that has begun books one turn earlier than a new one can, and so keeps its place.
    const lead = first.begunAt === undefined ? NEAR : NEAR + this.gap;
    const time = Math.max(this.freeAt - lead, first.denied?.retryAt ?? 0);
    this.cancelTimer = clock.after(Math.ceil(time - clock.now()), () => void this.book(first));
  }

  /** The stores that the next booking may serve, by priority. New stores are served only if no other is asking. */
  private inLine(): ThrottleCalls[] {
    const begun = [...this.asking].filter(({ begunAt }) => begunAt !== undefined);
    return begun.length > 0 ? begun.sort((a, b) => a.begunAt! - b.begunAt!) : [...this.asking];
  }

  private async book(first: ThrottleCalls): Promise<void> {
    const { services, gap, itemsFreeAt } = this;
    const spacing = this.spacing!;
    const { begunAt } = first;
    const most = Math.ceil((begunAt === undefined ? NEAR : LONGEST_BOOKING) / gap);
    const callers = this.inLine()
      .flatMap((store) => store.unbooked.slice(0, most).map(() => store))
      .slice(0, most);
    const tolerance = begunAt === undefined ? NEAR : NEAR + Math.max(SHORT_WAIT, gap);
    const askedAt = services.clock.now();
    this.booking = true;
    const item = itemsFreeAt.indexOf(Math.min(...itemsFreeAt));
    try {
      const booking = { item, name: this.name, count: callers.length, tolerance, begunAt };
      const turn = await bookTurns(services, spacing, booking, askedAt);
      itemsFreeAt[item] = (turn ?? askedAt + tolerance) + callers.length * gap;
      if (turn === undefined) return this.backOff(first, askedAt);
      for (const [index, store] of callers.entries()) store.grant(turn + index * gap, askedAt);
      // With several items, the next booking goes to another one.
      this.freeAt = askedAt + (itemsFreeAt[item] - askedAt) / spacing.items;
    } catch (error) {
      for (const store of callers) store.fail(error);
    } finally {
      this.booking = false;
      for (const store of callers) if (store.unbooked.length === 0) this.asking.delete(store);
      this.planBooking();
    }
  }

  /** A denied booking is billed too, so a store asks less often the longer it has waited. */
  private backOff(store: ThrottleCalls, askedAt: number): void {
    const { clock } = this.services;
    const since = store.denied?.since ?? askedAt;
    const pause = Math.min(LONGEST_RETRY, Math.max(NEAR, this.gap / 2, (askedAt - since) / 2));
    store.denied = { since, retryAt: clock.now() + pause * (0.5 + clock.random()) };
  }
}
