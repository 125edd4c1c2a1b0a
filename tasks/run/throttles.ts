import { inspect } from 'node:util';
import { sum } from '../../workflows/collections.ts';
import { PermanentFailure } from '../../workflows/job/index.ts';
import type { Services } from '../shared/services.ts';
import { RateLimit } from './rate-limit.ts';
import { ThrottleCalls } from './throttle-calls.ts';

/** A task's rate limits by name. A job with one limit, or with none, has it under undefined. */
export type RateLimits = ReadonlyMap<string | undefined, RateLimit>;

export function rateLimitsOf({ clock, settings, table, group }: Services): RateLimits {
  const services = { clock, settings, table: (settings.sharesRateLimit && group) || table };
  const names = settings.namedRateLimits ? Object.keys(settings.namedRateLimits) : [undefined];
  return new Map(names.map((name) => [name, new RateLimit(services, name)]));
}

/** The calls of `throttle` that one call of a handler makes, under all of the job's limits. */
export class Throttles {
  private readonly byName: ReadonlyMap<string | undefined, ThrottleCalls>;
  private readonly all: readonly ThrottleCalls[];
  /** Set once the handler has named a limit that the job does not have. That fails the store, even if it is caught. */
  mistake: PermanentFailure | undefined;

  constructor(limits: RateLimits, stopAt: number) {
    this.byName = new Map(Array.from(limits, ([name, limit]) => [name, limit.forStore(stopAt)]));
    this.all = [...this.byName.values()];
  }

  /** The handler's `throttle`. It may be given to `map` or `then`, which pass it values that are no name. */
  readonly take = (given?: unknown): Promise<void> => {
    const name = typeof given === 'string' ? given : undefined;
    const turns = this.byName.get(name);
    if (turns) return turns.take();
    const names = [...this.byName.keys()].flatMap((known) => (known === undefined ? [] : inspect(known)));
    const asked =
      name === undefined
        ? 'throttle() names no limit'
        : `The job has no rate limit named ${inspect(name, { maxStringLength: 60 })}`;
    const remedy =
      names.length > 0
        ? `Its limits are ${names.join(', ')}.`
        : 'Name it in rateLimit on StoreJob, or call throttle() with no name.';
    return Promise.reject((this.mistake = new PermanentFailure(`${asked}. ${remedy}`)));
  };

  /** Whether any call threw for want of a turn. The handler's work is then not complete. */
  get refused(): boolean {
    return this.all.some(({ refused }) => refused);
  }

  /** Whether a limit had no room for the store at all. */
  get turnedAway(): boolean {
    return this.all.some(({ refused, begunAt }) => refused && begunAt === undefined);
  }

  get wasHeldUp(): boolean {
    return this.all.some(({ wasHeldUp }) => wasHeldUp);
  }

  get isWaiting(): boolean {
    return this.all.some(({ waiting }) => waiting.size > 0);
  }

  /** How long the store waited for its first turns. */
  get queuedMs(): number {
    return sum(this.all, ({ queuedMs }) => queuedMs);
  }

  refuse(): void {
    for (const turns of this.all) turns.refuse();
  }

  close(): void {
    for (const turns of this.all) turns.close();
  }
}
