import type { Clock } from '../../workflows/schedule/clock.ts';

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
