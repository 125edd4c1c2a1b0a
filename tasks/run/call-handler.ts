import { PermanentFailure, RetryAfter, SkipStore } from '../../workflows/errors.ts';
import type { Job, RunContext } from '../../workflows/job.ts';
import type { Clock } from '../clock.ts';
import type { Pace } from './pace.ts';
import { storeCheckpoint } from './stored-values.ts';
import { owningStrayErrors } from './stray-errors.ts';

/** How a call of the handler ended. */
export type Ending =
  | { readonly kind: 'succeeded'; readonly result: unknown }
  | { readonly kind: 'skipped'; readonly reason: string }
  | { readonly kind: 'threw'; readonly error: unknown; readonly permanent: boolean }
  | { readonly kind: 'retryAfter'; readonly ms: number }
  | { readonly kind: 'checkpoint' }
  | { readonly kind: 'timedOut' };

/** One call of a job's `run`. */
export interface Call {
  readonly job: Job;
  readonly clock: Clock;
  readonly pace: Pace;
  /** When the signal aborts. */
  readonly stopAt: number;
  readonly context: (signal: AbortSignal) => RunContext;
  readonly onCheckpoint: (json: string) => Promise<void>;
}

/** Never throws, and never returns while the handler is running: Lambda would thaw that work in a later invocation. */
export async function callHandler(call: Call): Promise<Ending> {
  const { clock, stopAt } = call;
  const stop = new AbortController();
  let stray: { error: unknown } | undefined;
  let timedOut = false;
  let over = false;
  const cancelTimeout = clock.after(stopAt - clock.now(), () => {
    timedOut = true;
    stop.abort(new DOMException('The store is out of time in this invocation.', 'TimeoutError'));
  });
  const takeStray = (error: unknown): boolean => {
    if (over) return false;
    stray ??= { error };
    stop.abort(error);
    return true;
  };

  const ending = await owningStrayErrors(takeStray, () => drive(call, stop.signal)).catch(
    (error: unknown) => {
      const thrown = endingOf(error);
      return timedOut && thrown.kind === 'threw' && !thrown.permanent
        ? ({ kind: 'timedOut' } as const)
        : thrown;
    },
  );
  // Node reports an unhandled rejection only after the current turn.
  await clock.sleep(0);
  over = true;
  cancelTimeout();
  return stray && !timedOut ? endingOf(stray.error) : ending;
}

async function drive(call: Call, signal: AbortSignal): Promise<Ending> {
  const { job, clock, pace } = call;
  let stretchStart = clock.now();
  const endStretch = (): void => {
    pace.observe(clock.now() - stretchStart);
    stretchStart = clock.now();
  };
  try {
    // Awaited first, so that `async run(context) { return pages(context); }` is drained too.
    const returned: unknown = await job.run(call.context(signal));
    if (!isGenerator(returned)) return { kind: 'succeeded', result: returned };
    try {
      for (;;) {
        const step = await returned.next();
        if (step.done) return { kind: 'succeeded', result: step.value };
        // Resuming from no cursor would start the store again from the top.
        if (step.value === undefined || step.value === null) continue;
        await call.onCheckpoint(storeCheckpoint(step.value));
        endStretch();
        if (signal.aborted || !pace.hasTime()) return { kind: 'checkpoint' };
      }
    } finally {
      await returned.return(undefined);
    }
  } finally {
    endStretch();
  }
}

export function isGenerator(value: unknown): value is AsyncGenerator | Generator {
  const candidate = value as Partial<AsyncGenerator> | null | undefined;
  return typeof candidate?.next === 'function' && typeof candidate.return === 'function';
}

function endingOf(error: unknown): Ending {
  if (error instanceof SkipStore) return { kind: 'skipped', reason: error.message };
  if (error instanceof RetryAfter) return { kind: 'retryAfter', ms: Math.ceil(error.seconds * 1000) };
  return { kind: 'threw', error, permanent: error instanceof PermanentFailure };
}
