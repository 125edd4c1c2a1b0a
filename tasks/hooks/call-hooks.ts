import { hookCalls, type HookFailure } from '../../ledger/job/index.ts';
import { WorkflowError, type AroundContext, type Job } from '../../workflows/job/index.ts';
import { SECOND, toPeriod, withDeadline } from '../../workflows/schedule/index.ts';
import { callAround } from '../run/call-around.ts';
import type { Invocation, RunServices } from '../run/task.ts';
import { describeError } from '../shared/error-info.ts';
import { readLines } from '../shared/files.ts';
import type { StepEvent } from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import type { FailureNotice, HooksInput } from './start-hooks.ts';

/** The state of an execution of the hooks machine. */
export type HooksState = HooksInput & {
  readonly next?: 'more' | 'done';
  /** How many of its calls have been made. */
  readonly called?: number;
  readonly threw?: HookFailure | undefined;
};

/** One call of a hook, and what `around` is told of it. */
interface Call {
  readonly about: Omit<AroundContext, 'kind' | 'job'>;
  readonly make: () => Promise<unknown>;
}

/** An invocation takes one of the run function's places, so it gives that up after this long. */
const LONGEST_TURN = 30 * SECOND;

/**
 * Makes the execution's next calls, `parallelism` at a time.
 * @throws HookFailed after the last call, if any threw.
 */
export async function callHooks(
  services: RunServices,
  job: Job,
  { state, execution }: StepEvent<HooksState>,
  invocation: Invocation,
): Promise<HooksState> {
  const { clock, settings, logger } = services;
  const { hook } = state;
  const calls = await callsOf(services, job, state);
  const turn = Math.min(LONGEST_TURN, invocation.getRemainingTimeInMillis() / 3);
  const turnEnds = clock.now() + turn;
  let { called = 0, threw } = state;
  const note = (thrown: unknown, storeId: string | undefined): void => {
    const error = describeError(thrown);
    logger.error(`${hook} threw`, { storeId, error });
    threw = { error, storeId, ...threw, count: (threw?.count ?? 0) + 1 };
  };
  // A hook that hangs must not keep the others from being called.
  const late = (): Error => new Error(`The hook did not return within ${Math.round(turn / SECOND)} s.`);
  const attempt = async (call: Call | null): Promise<void> => {
    if (!call) return;
    const context = { kind: hook, job: settings.jobName, ...call.about };
    const work = (): Promise<unknown> => callAround(job, context, () => logger, call.make);
    await withDeadline(clock, turn, work, late).catch((thrown) => note(thrown, call.about.storeId));
  };

  // The marker is ahead of the state if a process died in mid-call. Those calls are then made one at a time.
  const marker = await hookCalls.get(services, execution.arn);
  const cutOff = marker?.inFlight && marker.inFlight.from >= called ? marker.inFlight : undefined;
  if (cutOff) [called, threw] = [cutOff.from, marker?.threw];
  if (cutOff?.again) {
    note(new Error('The process died during the call.'), calls[called]?.about.storeId);
    // This invocation ends here, so that the next such call finds the state's retries unspent.
    return { ...state, next: 'more', called: called + 1, threw };
  }
  while (called < calls.length && clock.now() < turnEnds) {
    const again = called < (cutOff?.to ?? 0);
    const inFlight = { from: called, to: called + (again ? 1 : settings.parallelism), again };
    await hookCalls.put(services, { executionArn: execution.arn, hook, at: clock.now(), threw, inFlight });
    const wave = calls.slice(inFlight.from, inFlight.to);
    await Promise.all(wave.map(attempt));
    called += wave.length;
  }
  if (called < calls.length) return { ...state, next: 'more', called, threw };

  if (!threw) {
    await hookCalls.remove(services, execution.arn);
    return { ...state, next: 'done', called };
  }
  await hookCalls.put(services, { executionArn: execution.arn, hook, at: clock.now(), threw });
  const { name, message } = threw.error;
  throw new WorkflowError(
    'HookFailed',
    `${hook} threw in ${threw.count} of ${calls.length} calls. ${name}: ${message}`,
  );
}

/** The call about a store that has been erased is null. */
async function callsOf({ files }: Services, job: Job, input: HooksInput): Promise<(Call | null)[]> {
  if (input.hook === 'onPeriodEnd') {
    const period = toPeriod(input.period);
    return [{ about: { period }, make: async () => job.onPeriodEnd?.({ period, ...input.counts }) }];
  }
  const { failures } = input;
  const notices = 'key' in failures ? await readLines<FailureNotice | null>(files, failures.key) : failures;
  return Array.from(notices, (notice) => {
    if (!notice) return null;
    const { storeId, label, failedInARow, onDemand = false } = notice;
    const { name, message } = notice.error;
    const about = { storeId, label, period: toPeriod(notice.period) };
    const make = async (): Promise<unknown> => {
      // A stack that pointed here would make an error tracker group all failures as one.
      const error = Object.assign(new Error(message), { name, stack: `${name}: ${message}` });
      const needsAction = name === 'NeedsAction';
      return job.onFailure?.({ ...about, error, failedInARow, needsAction, onDemand });
    };
    return { about, make };
  });
}
