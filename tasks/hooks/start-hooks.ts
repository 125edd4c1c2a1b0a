import { hookCalls } from '../../ledger/job/index.ts';
import {
  CUT_OFF,
  failedRuns,
  isOnDemand,
  isRequestRound,
  runNeedingAction,
  whyFailed,
  type ErrorInfo,
  type Round,
  type RunPeriod,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import {
  executionArnOf,
  HOOKS_SUFFIX,
  machineBeside,
  type PeriodEndEvent,
  type Settings,
} from '../../workflows/job/index.ts';
import { periodOf, type PeriodSpan } from '../../workflows/schedule/index.ts';
import type { FailedStore } from '../shared/report.ts';
import type { ExecutionRef } from '../shared/round-state.ts';
import type { ControlServices } from '../shared/services.ts';

/** What `onFailure` is to be told, as plain JSON. */
export interface FailureNotice {
  readonly storeId: string;
  readonly label?: string | undefined;
  readonly period: RunPeriod;
  readonly error: ErrorInfo;
  readonly failedInARow: number;
  /** A slot may finish a request's run, and a request a slot's. This says which of the two made the attempt. */
  readonly onDemand?: boolean | undefined;
}

/** What an execution of the hooks machine is started with. A file has a line for each notice, or `null` for one that was erased. */
export type HooksInput =
  | { readonly hook: 'onFailure'; readonly failures: readonly FailureNotice[] | { readonly key: string } }
  | {
      readonly hook: 'onPeriodEnd';
      readonly period: PeriodSpan;
      readonly counts: Omit<PeriodEndEvent, 'period'>;
    };

/** A store with a bad field has had no run, so it has no period or streak of its own. */
export function noticeOf(
  { storeId, label, period, error = CUT_OFF }: FailedStore,
  { streak }: StoreRecord,
  { slot, key }: Round,
): FailureNotice {
  const onDemand = isRequestRound(key);
  const failedInARow = streak?.count ?? (onDemand ? 0 : 1);
  return { storeId, label, period: period ?? periodOf(slot), error, failedInARow, onDemand };
}

/** The failure's notice. Two slots may fail a store before either looks, so any that the streak lacks come first. */
export function noticesOf(
  failure: FailedStore,
  record: StoreRecord,
  round: Round,
  settings: Settings,
): FailureNotice[] {
  const own = noticeOf(failure, record, round);
  const earlier = untoldFailures(record, settings).filter((one) => one.failedInARow < own.failedInARow);
  return [...earlier, own];
}

/** No more than this many earlier failures are made up for, since a job may get its hook long after they happened. */
const MAX_UNTOLD = 5;

/** The failures in the store's streak that `onFailure` has not been told of, because their executions were cut off. */
export function untoldFailures(record: StoreRecord, settings: Settings): FailureNotice[] {
  const { storeId, label, streak } = record;
  const { count = 0, told = count } = streak ?? {};
  const runs = [...failedRuns(record), runNeedingAction(record) ?? []].flat();
  // A slot that fails while it is finishing a request's run leaves no run of its own.
  const run = runs.findLast((one) => !isOnDemand(one)) ?? runs.at(-1);
  const error = whyFailed(run, settings);
  if (!run || !error) return [];
  const length = Math.min(count - told, MAX_UNTOLD);
  return Array.from({ length }, (_, index) => {
    return { storeId, label, period: run.period, error, failedInARow: count - length + index + 1 };
  });
}

/** Has the hook called by an execution of its own. A name that has been used starts nothing. */
export async function startHooks(
  services: ControlServices,
  { stateMachineArn }: Pick<ExecutionRef, 'stateMachineArn'>,
  name: string,
  input: HooksInput,
): Promise<void> {
  const { settings, describeExecution, clock } = services;
  const machine = machineBeside(stateMachineArn, settings.jobName) + HOOKS_SUFFIX;
  const executionArn = executionArnOf(machine, name);
  if (await describeExecution(executionArn)) return;
  // The marker comes first, so that a call that never ends well cannot go unseen.
  await hookCalls.put(services, { executionArn, hook: input.hook, at: clock.now() });
  if (await services.startExecution(machine, name, input)) return;
  if ((await describeExecution(executionArn))?.status === 'SUCCEEDED') {
    await hookCalls.remove(services, executionArn);
  }
}
