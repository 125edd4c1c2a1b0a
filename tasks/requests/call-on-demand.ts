import type { ErrorInfo } from '../../ledger/store/index.ts';
import { onDemandTimeout, relaysTakeTurns } from '../../workflows/job/index.ts';
import { SECOND } from '../../workflows/schedule/index.ts';
import type { Invocation } from '../run/task.ts';
import { describeFunctionError } from '../shared/child-failures.ts';
import { describeError } from '../shared/error-info.ts';
import type { RelayServices } from '../shared/services.ts';
import type { Turn } from './turn.ts';

/** Lambda did not start the function: it has no room, or is waking one that was idle for weeks. */
const NOT_STARTED = /^(TooManyRequests|CodeArtifactUserPending|ResourceNotReady|ResourceConflict)Exception$/;

/** How often a relay that has found no room asks again. Lambda does not bill a call that it refuses. */
const ASK_EVERY = 200;

/** What the relay keeps of its own time, for the function's cold start and for its own writes afterwards. */
const RESERVE = 30 * SECOND;

/**
 * Gives the store a turn in the on-demand function. It waits for a place for as long as it could still see that turn end.
 * @returns An error if the function threw, died or could not be called.
 */
export async function callOnDemand(
  { clock, settings, invokeOnDemand }: RelayServices,
  storeId: string,
  invocation: Invocation,
): Promise<Turn | ErrorInfo> {
  // The relay that has just freed the only place would otherwise take it again, ahead of the one that is waiting.
  if (relaysTakeTurns(settings)) await clock.sleep(1.5 * ASK_EVERY);
  while (invocation.getRemainingTimeInMillis() > onDemandTimeout(settings) + RESERVE) {
    try {
      const { payload, failed } = await invokeOnDemand({ action: 'runOnDemand', storeId });
      return failed ? describeFunctionError(payload) : (JSON.parse(payload) as Turn);
    } catch (thrown) {
      const error = describeError(thrown);
      if (!NOT_STARTED.test(error.name)) return error;
    }
    await clock.sleep(ASK_EVERY);
  }
  return { outcome: 'busy' };
}
