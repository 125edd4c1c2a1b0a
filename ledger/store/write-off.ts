import { slotAt } from '../../workflows/schedule/index.ts';
import { periodBetween } from '../kinds/cut-periods.ts';
import { closedAccount, owedPeriods, reopenedPeriods } from '../kinds/owed.ts';
import type { RunPeriod } from '../kinds/run-period.ts';
import type { Ledger } from '../table/table.ts';
import { runIn, type StoreRecord } from './record.ts';
import type { SkippedRun } from './run.ts';
import { expireOwedSteps } from './steps.ts';
import { withRun } from './transitions.ts';
import { amendRecord } from './write-record.ts';

/** What became of the request, or would have. */
export type SkipAnswer =
  /** `closed` says that the source no longer gives the store, whose later periods were written off with this one. */
  | { readonly outcome: 'skipped'; readonly period: RunPeriod; readonly closed: boolean }
  /** Periods are settled in order, and `next` is the store's oldest. */
  | { readonly outcome: 'notNext'; readonly next: RunPeriod }
  | { readonly outcome: 'owesNothing' | 'running' };

/** Which period to write off. */
interface WriteOff {
  readonly period: string;
  readonly reason: string;
  /** The source no longer gives the store. */
  readonly closed: boolean;
  readonly dryRun: boolean | undefined;
  readonly now: number;
}

/**
 * Settles an owed period without running it.
 * @param note Brings the record up to date with the source first.
 */
export async function writeOffPeriod(
  ledger: Ledger,
  storeId: string,
  { period: periodId, reason, closed, dryRun, now }: WriteOff,
  note: ((record: StoreRecord) => StoreRecord | undefined) | undefined,
): Promise<SkipAnswer> {
  const writeOff = (record: StoreRecord, period: RunPeriod): StoreRecord => {
    // It names no code version, or a rerun of the version that failed would run the period after all.
    const run: SkippedRun = { status: 'skipped', period, at: now, codes: [], attempts: 0, reason };
    return withRun(record, run, slotAt(now, ledger.settings));
  };
  let answer = { outcome: 'running' } as SkipAnswer;
  await amendRecord(ledger, storeId, {}, (stored) => {
    const noted = note?.(stored);
    // No slot notes a store that has left. If its leader has dropped a period since, only this can take that off its record.
    const record = noted && (!closed || owedPeriods(noted, now, 1).length > 0) ? noted : stored;
    // The write is made again if its reply is lost, and must then not be taken for a refusal.
    if (answer.outcome === 'skipped' && runIn(record, answer.period)?.at === now) return undefined;
    answer = answerFor(record, periodId, closed, now);
    if (answer.outcome !== 'skipped' || dryRun) return undefined;
    const skipped = writeOff(record, answer.period);
    if (!answer.closed) return skipped;
    // The rest goes in one row. The cursor passes it, so it stays written off if the store returns.
    const rest = allOwed(skipped, now);
    const settled = rest ? writeOff(skipped, rest) : skipped;
    return { ...settled, account: closedAccount(settled) };
  });
  if (answer.outcome === 'skipped' && !dryRun) await expireOwedSteps(ledger, storeId, answer.period);
  return answer;
}

function answerFor(record: StoreRecord, periodId: string, closed: boolean, now: number): SkipAnswer {
  const reopened = reopenedPeriods(record);
  const candidates = [...owedPeriods(record, now, 1), ...reopened];
  const period = candidates.find(({ id }) => id === periodId);
  if (!period) {
    return candidates[0] ? { outcome: 'notNext', next: candidates[0] } : { outcome: 'owesNothing' };
  }
  if (record.lease) return { outcome: 'running' };
  return { outcome: 'skipped', period, closed: closed && !reopened.includes(period) };
}

/** One period that spans all those that the store owes. */
function allOwed(record: StoreRecord, now: number): RunPeriod | undefined {
  const [first, ...later] = owedPeriods(record, now);
  const last = later.at(-1);
  return first && last ? periodBetween(first.start, last.end, record.schedule!) : first;
}
