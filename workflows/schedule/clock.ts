// Not the globals, which a user's test may have faked.
import { clearTimeout, setTimeout } from 'node:timers';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';

/** Time and chance, passed in so that tests and the fault simulation decide them. */
export interface Clock {
  now(): number;
  /** Rejects when `signal` aborts. A sleep of 0 lets pending events run. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
  /** Calls `fire` after this long, unless the function that it returns is called first. */
  after(ms: number, fire: () => void): () => void;
  /** From 0 up to 1. */
  random(): number;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (ms, signal) => (ms > 0 ? sleep(ms, undefined, { signal }) : setImmediate()),
  after(ms, fire) {
    const timer = setTimeout(fire, Math.max(0, ms));
    return () => clearTimeout(timer);
  },
  random: () => Math.random(),
};

/** A short random name, for telling apart the writers of one item or file. */
export function newToken(clock: Clock): string {
  return Math.floor(clock.random() * Number.MAX_SAFE_INTEGER).toString(36);
}

/** Waits a random time after the given count of tries: up to `first` after one, and twice as long after each more. */
export function backOff(
  clock: Clock,
  first: number,
  tries: number,
  longest: number = Infinity,
): Promise<void> {
  return clock.sleep(clock.random() * Math.min(longest, first * 2 ** (tries - 1)));
}

/** Stops waiting for the job's code after this long, and rejects with the error that `late` gives. */
export function withDeadline<Result>(
  clock: Clock,
  ms: number,
  work: () => Promise<Result>,
  late: () => Error,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(ms, () => reject(late()));
    work().finally(cancel).then(resolve, reject);
  });
}
