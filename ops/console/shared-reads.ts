import { LRUCache } from 'lru-cache';
import { SECOND } from '../../workflows/schedule/index.ts';

/** DescribeMapRun refills once a second for the whole account, and the console takes half of that. */
export const FRESH_FOR = 2 * SECOND;

/** A slow read is kept longer, so that open tabs never keep AWS busy for more than a fifth of the time. */
const REST_PER_WORK = 4;

/** Lets every tab use one read, so that calls to AWS do not grow with the number of tabs. */
export class SharedReads {
  private readonly reads = new LRUCache<string, Promise<unknown>>({ max: 200 });

  /** Joins the read under this key that is under way or still fresh, or else starts one. */
  get<Value>(key: readonly unknown[], read: () => Promise<Value>, freshFor = 0): Promise<Value> {
    const id = JSON.stringify(key);
    const shared = this.reads.get(id);
    if (shared) return shared as Promise<Value>;

    const began = performance.now();
    const reading = read();
    this.reads.set(id, reading);
    const keep = (ttl: number): void => {
      if (this.reads.peek(id) !== reading) return;
      this.reads.set(id, reading, { ttl: Math.ceil(ttl) });
    };
    reading.then(
      () => keep(Math.max(FRESH_FOR, freshFor, REST_PER_WORK * (performance.now() - began))),
      () => keep(FRESH_FOR),
    );
    return reading;
  }

  /** After a write, no page may be shown what was read before it. */
  clear(): void {
    this.reads.clear();
  }
}
