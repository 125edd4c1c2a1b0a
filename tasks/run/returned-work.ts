import { inspect, types } from 'node:util';
import { PermanentFailure } from '../../workflows/job/index.ts';
import { isError } from '../shared/error-info.ts';

/** Work that is done one step at a time, as a generator's is. */
export type Steps = AsyncIterator<unknown, unknown> | Iterator<unknown, unknown>;

/** The steps of a generator or an async iterable. Arrays and other plain collections are results, and have none. */
export function stepsOf(returned: unknown): Steps | undefined {
  const candidate = returned as Partial<AsyncGenerator> | null | undefined;
  if (typeof candidate?.next === 'function' && typeof candidate.return === 'function') {
    return candidate as Steps;
  }
  return candidate?.[Symbol.asyncIterator]?.();
}

/** The result that a handler's last value stands for. It throws if that value shows that the work was not done. */
export async function resultOf(returned: unknown): Promise<unknown> {
  if (isError(returned)) throw returned;
  if (typeof returned === 'function') {
    throw new PermanentFailure(
      `run returned ${inspect(returned, { depth: 0 })} without calling it, so its work was not done. ` +
        'Call it, and return what it returns.',
    );
  }
  if (!Array.isArray(returned) || !returned.some((item) => types.isPromise(item))) return returned;
  // This is `items.map(async ...)` without Promise.all. All of them must end before the first error is thrown.
  await Promise.allSettled(returned);
  return Promise.all(returned);
}
