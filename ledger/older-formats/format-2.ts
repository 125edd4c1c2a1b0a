import { MINUTE } from '../../workflows/schedule/index.ts';
import type { RunPeriod } from '../kinds/run-period.ts';
import type { Account } from '../store/record.ts';

/**
 * Format 2 did not keep what the source gave apart from what is owed, and it stored the end of a date as that day's
 * last millisecond. An account of a later format is returned as it is.
 */
export function upgradeAccount(account: Account): Account {
  if (account.given) return account;
  const lifetimes = account.lifetimes.map(({ from, until }) => ({
    from,
    until: until !== undefined && (until + 1) % MINUTE === 0 ? until + 1 : until,
  }));
  return { ...account, lifetimes, given: lifetimes.at(-1) };
}

/** The reports of format 2 mark an owed period with a flag. */
export function upgradePeriod(period: RunPeriod): RunPeriod {
  return 'each' in period ? { kind: 'owed', id: period.id, start: period.start, end: period.end } : period;
}
