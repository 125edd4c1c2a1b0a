import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import { PermanentFailure, type AroundContext, type Job } from '../../workflows/job/index.ts';
import { describeError } from '../shared/error-info.ts';
import type { Log } from './task.ts';

/** Node 20 keeps asynchronous contexts apart only while some AsyncLocalStorage is in use, so this one always is. */
const inUse = new AsyncLocalStorage<true>();

/** Calls the job's code so that what it sets with `AsyncLocalStorage.enterWith`, such as a tenant, reaches no later store. */
export function callAround<Result>(...call: Parameters<typeof insideAround<Result>>): Promise<Result> {
  const work = (): Promise<Result> => insideAround(...call);
  return new AsyncResource('DaywheelStore').runInAsyncScope(() => inUse.run(true, work));
}

/** Does the work inside the job's `around`, if it has one. Once the work has begun, its own end is the outcome. */
async function insideAround<Result>(
  job: Job,
  context: AroundContext,
  log: Log,
  work: () => Promise<Result>,
): Promise<Result> {
  if (!job.around) return work();
  let begun: Promise<Result> | undefined;
  const next = (): Promise<void> => {
    const ended = (begun ??= work()).then(() => undefined);
    // An `around` that does not await this must not leave an unhandled rejection for another store.
    ended.catch(() => undefined);
    return ended;
  };
  try {
    await job.around(context, next);
  } catch (error) {
    if (!begun) throw error;
    await begun;
    log().warn('around threw after the work had ended well', { error: describeError(error) });
  }
  if (begun) return begun;
  throw new PermanentFailure(
    `around returned without calling next, so ${context.kind} did not run. Return next().`,
  );
}
