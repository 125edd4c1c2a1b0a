export const OUTCOMES = [
  'failed',
  'expired',
  'never-started',
  'needs-action',
  'paused',
  'running',
  'waiting',
  'skipped',
  'succeeded',
] as const;

/** A run's outcome, or `never-started` for a store that is on the roster and has no run. */
export type StoreOutcome = (typeof OUTCOMES)[number];
