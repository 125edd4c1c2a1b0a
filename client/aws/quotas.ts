import type { Clock } from '../../workflows/schedule/index.ts';

/** Step Functions' burst and refill per second, in the Regions where they are lowest. */
const QUOTAS: Readonly<Record<string, readonly [burst: number, perSecond: number]>> = {
  DescribeExecution: [250, 10],
  DescribeMapRun: [200, 1],
  DescribeStateMachine: [200, 20],
  DescribeStateMachineForExecution: [200, 1],
  GetExecutionHistory: [400, 20],
  ListExecutions: [100, 2],
  ListMapRuns: [100, 1],
  ListStateMachines: [100, 5],
  RedriveExecution: [800, 150],
  StartExecution: [800, 150],
  StopExecution: [500, 25],
};

/** The quotas are the whole account's, and the job's own catch-up draws on them too. */
const OWN_SHARE = 0.5;

/** Returns a function that waits until one more call of an action fits Step Functions' quota. */
export function quotaPacer(clock: Clock): (action: string) => Promise<void> {
  const refilledAt = new Map<string, number>();
  return async (action) => {
    const quota = QUOTAS[action];
    if (!quota) return;
    const [burst, perSecond] = quota;
    const interval = 1000 / (perSecond * OWN_SHARE);
    const now = clock.now();
    const full = Math.max(now, refilledAt.get(action) ?? now) + interval;
    refilledAt.set(action, full);
    const wait = full - now - burst * OWN_SHARE * interval;
    if (wait > 0) await clock.sleep(wait);
  };
}
