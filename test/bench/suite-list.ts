import type { Benchmark } from './harness/benchmark.ts';

/** A suite, which is loaded only in the process that runs it. */
export interface Suite {
  readonly load: () => Promise<Benchmark>;
  /** Its targets are counts or sizes, which other work on the machine does not change. */
  readonly counts?: true;
}

/** Of the suites that only count, the longest come first, since they run side by side. */
export const SUITES: Record<string, Suite> = {
  cost: { counts: true, load: async () => (await import('./suites/cost.ts')).cost },
  memory: { counts: true, load: async () => (await import('./suites/memory.ts')).memory },
  plan: { counts: true, load: async () => (await import('./suites/plan.ts')).plan },
  requests: { counts: true, load: async () => (await import('./suites/requests.ts')).requests },
  billing: { counts: true, load: async () => (await import('./suites/billing.ts')).billing },
  'bucket-time': { load: async () => (await import('./suites/bucket-time.ts')).bucketTime },
  throughput: { load: async () => (await import('./suites/throughput.ts')).throughput },
  selection: { load: async () => (await import('./suites/selection.ts')).selection },

  commands: { load: async () => (await import('./suites/commands.ts')).commands },
  local: { load: async () => (await import('./suites/local.ts')).local },
  features: { load: async () => (await import('./suites/features.ts')).features },
  helpers: { load: async () => (await import('./suites/cache-and-rate-limit.ts')).cacheAndRateLimit },
};
