import { defineJob, NeedsAction, PermanentFailure, type RunContext } from 'daywheel';
import { stores } from './stores.ts';

const { FEATURE: feature = '', ZONES: zones = '' } = process.env;
const daysAgo = (days: number): string => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);
// The Lambdas may run a later Node than the benchmark's client, and know zones that it does not.
const ZONES = zones.split(' ');

const FIELDS: Record<string, (index: number) => object> = {
  // An account that opened at noon has its first period cut.
  each: () => ({ activeFrom: `${daysAgo(10)}T12:00Z` }),
  zones: (index) => ({ timeZone: ZONES[index % ZONES.length] }),
  calendars: (index) =>
    index % 2 === 0
      ? { every: '2 weeks', anchor: daysAgo((index / 2) % 14) }
      : { onlyOn: index % 4 === 1 ? 'weekdays' : 'weekends' },
};

const RUNS: Record<string, (context: RunContext) => unknown> = {
  once: ({ once }) => once('step', () => 1),
  each: ({ period }) => period.share,
  limits: ({ throttle }) => throttle('shopify'),
  onFailure: () => Promise.reject(new PermanentFailure('Revoked')),
  needsAction: () => Promise.reject(new NeedsAction('Install the app again')),
  /** A store's first run stops at a checkpoint, so its next slot must finish that one first. */
  async *carried({ checkpoint, since, progress }) {
    progress({ done: 1, total: 2 });
    if (checkpoint !== undefined || since) return;
    yield 1;
    throw new PermanentFailure('Stopped');
  },
};

/** Does nothing but use the one feature that its environment names. */
export default defineJob({
  ...(feature === 'each' && { periods: 'each', firstPeriod: daysAgo(10) }),
  ...(feature === 'onFailure' && { onFailure() {} }),
  ...(feature === 'around' && { around: (_, next) => next() }),
  stores: () => stores().map((id, index) => ({ id, label: `shop-${index}`, ...FIELDS[feature]?.(index) })),
  run: RUNS[feature] ?? (() => {}),
});
