import {
  errorOf,
  isUnfinished,
  latestUsage,
  runIn,
  runState,
  whyFailed,
  type Adjustment,
  type ErrorInfo,
  type Interruption,
  type RunPeriod,
  type RunState,
  type StoreRecord,
} from '../../ledger/store/index.ts';
import type { RunProgress } from '../../workflows/job/index.ts';
import { spanId, timeOf } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { executionOf, executionUrl } from '../aws/executions.ts';

/** One store in one period, as people read it. Times are ISO 8601. */
export interface RunReport {
  readonly period: string;
  /**
   * `waiting` has started and is between attempts, or waits for the job's leader. `unselected` left the source before
   * it finished. `notReached` was due, and its slot was missed, passed over or ended early.
   */
  readonly outcome: Exclude<RunState, 'notStarted' | 'forgotten'> | 'notReached';
  /** Set on a row that is no run, and tells what a change of the store's lifetime did to the time from `since` to `until`. */
  readonly adjustment?: Adjustment['why'] | undefined;
  readonly progress?: RunProgress | undefined;
  /** Why it is waiting. */
  readonly why?: Interruption | undefined;
  /** In its latest round. */
  readonly attempts: number;
  /** For runs on demand, how many this row stands for. */
  readonly onDemand?: number | undefined;
  readonly slot?: string | undefined;
  readonly since?: string | undefined;
  readonly until?: string | undefined;
  /** When it reached this outcome. */
  readonly at?: string | undefined;
  readonly durationMs?: number | undefined;
  /** The version that worked on it last, and all that have. */
  readonly codeVersion?: string | undefined;
  readonly codeVersions?: readonly string[] | undefined;
  readonly error?: ErrorInfo | undefined;
  /** Why it was skipped, or not reached. */
  readonly reason?: string | undefined;
  /** What `run` returned, or in `dropped` why that was not kept. */
  readonly result?: unknown;
  readonly dropped?: string | undefined;
  readonly notBefore?: string | undefined;
  /** When it first succeeded, if a forced run has not yet replaced that success. */
  readonly earlierSuccessAt?: string | undefined;
  /** The execution that last ran it. A finished run keeps none. */
  readonly executionArn?: string | undefined;
  readonly url?: string | undefined;
}

/** The store's run in the period as the command and the console show it, or undefined if it has none. */
export function reportRun(job: DeployedJob, record: StoreRecord, period: RunPeriod): RunReport | undefined {
  const outcome = runState(record, period);
  if (outcome === 'notStarted' || outcome === 'forgotten') return undefined;
  const run = runIn(record, period);
  const isOnDemand = period.kind === 'requested';
  const common = {
    period: period.id,
    outcome,
    attempts: 0,
    onDemand: isOnDemand ? 1 : undefined,
    at: timeOf(run?.at ?? record.lease?.startedAt),
    codeVersion: run?.codes.at(-1),
    codeVersions: run?.codes,
  };
  if (!run || (outcome === 'running' && !isUnfinished(run))) return common;
  if (run.status === 'expired') return { ...common, error: whyFailed(run, job.settings) };
  if (run.status === 'skipped') {
    const bounds = period.kind === 'owed' && { since: timeOf(period.start), until: timeOf(period.end) };
    return { ...common, ...bounds, attempts: run.attempts, reason: run.reason };
  }
  const window = { since: timeOf(run.window?.since), until: timeOf(run.window?.until) };
  if (run.status === 'succeeded') {
    const { json, dropped }: { json?: string; dropped?: string; apart?: true } = run.result ?? {};
    const slot = isOnDemand || period.kind === 'owed' ? undefined : window.until;
    const onDemand = isOnDemand ? (run.count ?? 1) : undefined;
    return {
      ...common,
      ...window,
      slot,
      onDemand,
      attempts: run.attempts,
      durationMs: run.ms,
      result: json && JSON.parse(json),
      dropped,
    };
  }
  const usage = latestUsage(run);
  const { why, notBefore } = run.status === 'waiting' ? run : {};
  // A wait is booked when it begins, so the part that is still to come has not been spent.
  const ahead = Math.max(0, (notBefore ?? 0) - job.clock.now());
  const executionArn = executionOf(job, run);
  return {
    ...common,
    ...window,
    why,
    progress: run.progress,
    slot: isOnDemand ? undefined : run.slot.time,
    attempts: usage?.attempts ?? 0,
    durationMs: usage && Math.max(0, usage.ms - ahead),
    error: errorOf(run),
    notBefore: outcome === 'running' ? undefined : timeOf(notBefore),
    earlierSuccessAt: timeOf(run.replaces?.at),
    executionArn,
    url: executionUrl(job, executionArn),
  };
}

const ADJUSTMENTS: Record<Adjustment['why'], string> = {
  dropped: 'This period had not succeeded, and was dropped because the store no longer owes any of it.',
  forgiven:
    'This time had passed, and is no longer owed, because the lifetime or the first date to bill has changed.',
  billedInError:
    "The store's lifetime now ends before this time, which had been settled or had begun to run. Refund any charge for it.",
};

/** A change of the store's lifetime, as a row of its history. */
export function reportAdjustment({ why, from, until, at }: Adjustment): RunReport {
  const times = { since: timeOf(from), until: timeOf(until), at: timeOf(at) };
  const [period, reason] = [spanId(from, until), ADJUSTMENTS[why]];
  return { period, outcome: 'skipped', adjustment: why, attempts: 0, ...times, reason };
}
