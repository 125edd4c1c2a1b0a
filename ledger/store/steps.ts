import { DAY } from '../../workflows/schedule/index.ts';
import { kindOf } from '../kinds/kinds.ts';
import { isReopened } from '../kinds/owed.ts';
import { periodKey, type RunPeriod } from '../kinds/run-period.ts';
import { storeKey, ttlAt } from '../table/keys.ts';
import { Table, type Item, type Ledger } from '../table/table.ts';
import type { StoreRecord } from './record.ts';

/** An owed period may stay unsettled for any length of time, so its steps get their expiry when it is settled. */
const UNTIL_SETTLED = 100 * 365 * DAY;

/** How many milliseconds a step that completes now is kept. */
export function stepsKeptFor({ clock, settings }: Ledger, period: RunPeriod): number {
  return kindOf(period).lapses
    ? Math.max(0, period.end - clock.now()) + settings.retention + DAY
    : UNTIL_SETTLED;
}

/** Call it when a period has been settled. Steps that had no expiry then end a day after the last time that it can be forced. */
export async function expireOwedSteps(ledger: Ledger, storeId: string, period: RunPeriod): Promise<void> {
  if (!kindOf(period).lapses) await keepStepsFor(ledger, storeId, period, ledger.settings.retention + DAY);
}

/** A settled period's steps are due to expire. If it is opened again they must stay, or it could charge twice. */
export async function keepStepsIfReopened(
  ledger: Ledger,
  record: StoreRecord,
  period: RunPeriod,
): Promise<void> {
  if (isReopened(record, period)) await keepStepsFor(ledger, record.storeId, period, UNTIL_SETTLED);
}

async function keepStepsFor(
  { table, clock }: Ledger,
  storeId: string,
  period: RunPeriod,
  ms: number,
): Promise<void> {
  const values = { ttl: ttlAt(clock.now() + ms) };
  for (const { pk, sk } of await readSteps(table, storeId, period)) {
    await table.update({ pk, sk }, { set: ['#ttl = :ttl'], condition: 'attribute_exists(#pk)', values });
  }
}

/** Replaces the text that each of a run's completed steps has saved. The steps stay completed, and keep their expiry. */
export async function rewriteStepResults(
  { table }: Ledger,
  storeId: string,
  period: RunPeriod,
  rewrite: (text: string) => string,
): Promise<void> {
  for (const { pk, sk, data: before } of await readSteps(table, storeId, period)) {
    const after = typeof before === 'string' ? rewrite(before) : before;
    if (after === before) continue;
    const values = { before, after };
    await table.update({ pk, sk }, { set: ['#data = :after'], condition: '#data = :before', values });
  }
}

function readSteps(table: Table, storeId: string, period: RunPeriod): Promise<Item[]> {
  const { pk, sk: prefix } = storeKey(storeId, 'step', `${periodKey(period)}#`);
  return table.range(pk, prefix, `${prefix}~`);
}
