import type { Job, RunContext } from '../../../workflows/index.ts';

/** What a benchmark's job does. It is JSON, so that the Lambdas can be given it in their environment. */
export interface Features {
  /** Makes it a job with `periods: 'each'`. */
  readonly firstPeriod?: string;
  readonly steps?: number;
  /** Whether `run` returns a few counts. */
  readonly result?: boolean;
  /** Calls `throttle()`, with this name if it is text. */
  readonly throttle?: true | string;
  readonly around?: boolean;
}

/** All of a job but its source. The Lambdas and the simulation both run it. */
export function jobWith({ firstPeriod, steps = 0, result, throttle, around }: Features): Omit<Job, 'stores'> {
  return {
    ...(firstPeriod && { periods: 'each', firstPeriod }),
    ...(around && { around: (_, next) => next() }),
    async run(context: RunContext) {
      if (throttle) await context.throttle(throttle === true ? undefined : throttle);
      for (let step = 0; step < steps; step++) await context.once(`step ${step}`, () => 1);
      return result ? { products: 1234, changed: 56, deleted: 7 } : undefined;
    },
  };
}
