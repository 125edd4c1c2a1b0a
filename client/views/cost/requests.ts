import { FRONT_MEMORY, RELAY_MEMORY } from '../../../workflows/job/index.ts';

import { DAY, SECOND } from '../../../workflows/schedule/index.ts';
import type { Usage } from './bill.ts';
import { ASSUMED, GROUP_LOCK_WRITES, MONTH, type JobKind } from './estimate.ts';

/** How long each function takes for one request, apart from the job's code. These are assumptions about AWS, not measurements. */
const REQUEST_SECONDS = {
  front: 0.06,
  /** It includes the look-up of the store in the job's source. */
  onDemand: 0.1,
  /** The relay is billed for the on-demand function's time too. */
  relay: 0.15,
};

/** Lambda polls a queue with five long polls of 20 seconds, whether or not it has messages. */
const IDLE_RECEIVES = (5 * MONTH) / (20 * SECOND);

/** Requests come in bursts, so the functions should be idle for half of an average day. */
const COMFORTABLE_SHARE = 0.5;

/** What one request uses, if it gets a run of its own that succeeds in one turn. */
export function requestUsage(
  { settings, inGroup }: JobKind,
  seconds: number,
): { orchestration: Usage; handler: Usage } {
  const gb = (megabytes: number): number => megabytes / 1024;
  return {
    orchestration: {
      invocations: 3,
      gbSeconds:
        REQUEST_SECONDS.front * gb(FRONT_MEMORY) +
        REQUEST_SECONDS.relay * gb(RELAY_MEMORY) +
        REQUEST_SECONDS.onDemand * gb(settings.memorySize),
      sqsRequests: 3,
      // It is noted, marked as sent, claimed and released, and it enters and leaves the index.
      writeUnits: 6 + (inGroup ? GROUP_LOCK_WRITES : 0),
      readUnits: 8,
      logBytes: 3 * ASSUMED.logBytesPerInvocation + ASSUMED.logBytesPerTask,
    },
    handler: { gbSeconds: seconds * gb(settings.memorySize + RELAY_MEMORY) },
  };
}

/** What `onDemand` uses in a month with no request: the polling, and its alarm. */
export const IDLE_QUEUE: Usage = { sqsRequests: IDLE_RECEIVES, alarmMonths: 1 };

/** The `onDemand.concurrency` that keeps up with this many runs a day. */
export function concurrencyFor(runsADay: number, seconds: number): number {
  const busy = runsADay * (seconds + REQUEST_SECONDS.relay) * SECOND;
  return Math.max(1, Math.ceil(busy / (DAY * COMFORTABLE_SHARE)));
}
