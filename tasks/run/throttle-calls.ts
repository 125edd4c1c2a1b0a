import type { RateLimit } from './rate-limit.ts';
import { RetryAfter } from '../../workflows/job/index.ts';
import type { Clock } from '../../workflows/schedule/index.ts';

/** A store waits this share of its remaining time for its first turn. After that, it might not finish. */
const PATIENCE = 1 / 5;

/** A store that other stores held up for more than this share of its time has not had a fair chance. */
const TOLERABLE_DELAY = 1 / 20;

/** One call of `throttle()` that has not returned yet. */
export interface Waiter {
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
  /** Set once it has a turn. */
  cancelTimer?: () => void;
}

/** The calls of `throttle()` that one call of a handler makes. */
export class ThrottleCalls {
  readonly waiting = new Set<Waiter>();
  /** Those of `waiting` that have no turn yet, in order. */
  readonly unbooked: Waiter[] = [];
  /** When it booked its first turn. The earlier, the higher its priority. */
  begunAt: number | undefined;
  /** Since when it has been denied a turn, and when it may ask again. */
  denied: { readonly since: number; readonly retryAt: number } | undefined;
  /** Whether any `throttle()` threw for want of a turn. The handler's work is then not complete. */
  refused = false;
  private readonly startedAt: number;
  private firstAskedAt: number | undefined;
  private deniedMs = 0;
  private state: 'open' | 'refusing' | 'closed' = 'open';
  private cancelPatience: (() => void) | undefined;

  /** @param source Undefined when the job has no rate limit. */
  constructor(
    private readonly clock: Clock,
    private readonly stopAt: number,
    private readonly source: RateLimit | undefined,
  ) {
    this.startedAt = clock.now();
  }

  /** How long it waited for its first turn. That is queueing, which does not count towards `maxDuration`. */
  get queuedMs(): number {
    if (this.firstAskedAt === undefined) return 0;
    return Math.max(0, (this.begunAt ?? this.clock.now()) - this.firstAskedAt);
  }

  get wasHeldUp(): boolean {
    const stillDenied = this.denied ? this.clock.now() - this.denied.since : 0;
    return this.queuedMs + this.deniedMs + stillDenied > (this.stopAt - this.startedAt) * TOLERABLE_DELAY;
  }

  /** The handler's `throttle`. */
  take(): Promise<void> {
    const { source } = this;
    if (!source) return Promise.resolve();
    return new Promise((resolve, reject) => {
      if (this.state === 'closed') return;
      const waiter = { resolve, reject };
      this.waiting.add(waiter);
      this.unbooked.push(waiter);
      if (this.state === 'refusing') return this.refuse();
      if (this.firstAskedAt === undefined) this.startPatience(source.gap);
      if (this.unbooked.length === 1) source.update(this);
    });
  }

  /** Gives a turn to the first caller that has none. */
  grant(turn: number, bookedAt: number): void {
    const waiter = this.unbooked.shift();
    if (!waiter) return;
    if (this.denied && this.begunAt !== undefined) this.deniedMs += bookedAt - this.denied.since;
    this.denied = undefined;
    this.begunAt ??= bookedAt;
    this.cancelPatience?.();
    waiter.cancelTimer = this.clock.after(Math.ceil(turn - this.clock.now()), () => {
      this.waiting.delete(waiter);
      waiter.resolve();
    });
  }

  /** Passes a fault of the ledger to the first caller that has no turn. */
  fail(error: unknown): void {
    const waiter = this.unbooked.shift();
    if (waiter && this.waiting.delete(waiter)) waiter.reject(error);
  }

  /** Makes every call throw, those that are waiting and any later ones. */
  refuse(): void {
    this.refused ||= this.waiting.size > 0;
    for (const { reject } of this.dropWaiters('refusing')) {
      reject(new RetryAfter(0, { cause: 'The rate limit has no turn for this store in this invocation.' }));
    }
  }

  /** The handler has ended. What it left waiting never goes on, and a rejection would be laid at another store's door. */
  close(): void {
    this.dropWaiters('closed');
  }

  private startPatience(gap: number): void {
    this.firstAskedAt = this.clock.now();
    const patience = Math.max((this.stopAt - this.firstAskedAt) * PATIENCE, 2 * gap);
    this.cancelPatience = this.clock.after(patience, () => this.waiting.size > 0 && this.refuse());
  }

  private dropWaiters(state: 'refusing' | 'closed'): Waiter[] {
    const waiters = [...this.waiting];
    for (const { cancelTimer } of waiters) cancelTimer?.();
    this.state = state;
    this.waiting.clear();
    this.unbooked.length = 0;
    this.cancelPatience?.();
    this.source?.update(this);
    return waiters;
  }
}
