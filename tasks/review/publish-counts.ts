import type { Counts } from '../shared/round-state.ts';
import type { ControlServices } from '../shared/services.ts';

/**
 * Publishes the outcomes that the round has not published yet, so that each store is counted once.
 * Successes go out with the failures, since an alarm may be on their ratio.
 */
export function publishCounts(
  { publish }: ControlServices,
  counts: Counts,
  published: Counts = { succeeded: 0, skipped: 0, failed: 0 },
): void {
  publish({
    StoresSucceeded: counts.succeeded - published.succeeded,
    StoresSkipped: counts.skipped - published.skipped,
    // Another round may since have finished a store that failed in this one.
    StoresFailed: Math.max(0, counts.failed - published.failed),
  });
}
