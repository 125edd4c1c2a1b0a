import {
  errorOf,
  usageIn,
  type ErrorInfo,
  type Round,
  type Run,
  type Window,
} from '../ledger/store/for-tasks.ts';
import type { JobPeriod, RunProgress } from '../workflows/job/index.ts';

/** What the ledger says after a run. */
export interface TestRun {
  /** `upToDate` says that under `periods: 'each'` the store owed nothing, and so has no `period`. */
  readonly status: 'succeeded' | 'skipped' | 'failed' | 'needsAction' | 'paused' | 'cutOff' | 'upToDate';
  readonly period?: JobPeriod | undefined;
  /** How often the handler was called: 0 when the period's run had finished before. */
  readonly calls: number;
  readonly attempts: number;
  /** Seconds that the run would have waited, for retries and `RetryAfter`. The test does not wait. */
  readonly waited: number;
  readonly since?: Date | undefined;
  readonly until?: Date | undefined;
  /** The return value, as the ledger keeps it. */
  readonly result?: unknown;
  readonly checkpoint?: unknown;
  /** What the run last told `progress`. */
  readonly progress?: RunProgress | undefined;
  /** The unfinished run of an earlier period that came before this one. */
  readonly carried?: TestRun | undefined;
  readonly error?: ErrorInfo | undefined;
  /** Why the store was skipped, or why its result was not kept. */
  readonly reason?: string | undefined;
}

/** A run in the test's terms. One that was cut off in its first attempt has left nothing in the ledger. */
export function detailsOf(run: Run | undefined, round: Round): Omit<TestRun, 'status' | 'calls' | 'waited'> {
  if (!run || run.status === 'expired') return { attempts: 0 };
  if (run.status === 'skipped') return { attempts: run.attempts, reason: run.reason };
  if (run.status === 'succeeded') {
    const { json, dropped }: { json?: string; dropped?: string; apart?: true } = run.result ?? {};
    return {
      ...datesOf(run.window),
      attempts: run.attempts,
      result: json && JSON.parse(json),
      reason: dropped,
    };
  }
  const checkpoint: unknown = run.checkpoint && JSON.parse(run.checkpoint.json);
  return {
    ...datesOf(run.window),
    attempts: usageIn(run, round).attempts,
    checkpoint,
    progress: run.progress,
    error: errorOf(run),
  };
}

function datesOf({ since, until }: Partial<Window> = {}): Pick<TestRun, 'since' | 'until'> {
  return {
    since: since === undefined ? undefined : new Date(since),
    until: until === undefined ? undefined : new Date(until),
  };
}
