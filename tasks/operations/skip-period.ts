import { readJobState } from '../../ledger/job/index.ts';
import {
  amendRecord,
  closedAccount,
  entryNoter,
  expireSteps,
  owedPeriods,
  periodBetween,
  prepareEntry,
  readRecord,
  reopenedPeriods,
  runIn,
  termsOf,
  withRun,
  type RunPeriod,
  type SkippedRun,
  type StoreRecord,
} from '../../ledger/store/index.ts';
import { placingOf, type Job } from '../../workflows/job/index.ts';
import { slotAt } from '../../workflows/schedule/index.ts';
import { safeText } from '../../workflows/secrets/index.ts';
import { lookUpStores } from '../../workflows/sources/index.ts';
import type { Services } from '../shared/services.ts';

/** Asks the select function to write off the oldest period that a store owes. */
export interface SkipEvent {
  readonly action: 'skip';
  readonly storeId: string;
  readonly period: string;
  readonly reason?: string | undefined;
  readonly dryRun?: boolean | undefined;
}

/** What became of the request, or would have. */
export type SkipAnswer =
  /** `closed` says that the source no longer gives the store, whose later periods were written off with this one. */
  | { readonly outcome: 'skipped'; readonly period: RunPeriod; readonly closed: boolean }
  /** Periods are settled in order, and `next` is the store's oldest. */
  | { readonly outcome: 'notNext'; readonly next: RunPeriod }
  | { readonly outcome: 'owesNothing' | 'running' };

export async function skipPeriod(services: Services, job: Job, event: SkipEvent): Promise<SkipAnswer> {
  const { clock, settings } = services;
  const { storeId, dryRun } = event;
  const now = clock.now();
  const placing = placingOf(job, settings);
  const [entry] = await lookUpStores(job, [storeId], now, placing);
  const closed = entry === undefined;
  const reason = safeText(`Written off by an operator${event.reason ? `: ${event.reason}` : ''}`);

  const terms = termsOf(job, placing, services, await readJobState(services.table));
  // A store that no slot has visited yet owes what the source says.
  const known = await readRecord(services, storeId);
  const each = placing.periods === 'each' || undefined;
  const note = entry && (await prepareEntry(services, entryNoter(terms, now), known, entry, { each }));
  let answer = { outcome: 'running' } as SkipAnswer;
  await amendRecord(services, storeId, {}, (stored) => {
    const record = note?.(stored) ?? stored;
    // The write is made again if its reply is lost, and must then not be taken for a refusal.
    if (answer.outcome === 'skipped' && runIn(record, answer.period)?.at === now) return undefined;
    answer = answerFor(record, event.period, closed, now);
    if (answer.outcome !== 'skipped' || dryRun) return undefined;
    const writeOff = (before: StoreRecord, period: RunPeriod): StoreRecord => {
      // It names no code version, or a rerun of the version that failed would run the period after all.
      const run: SkippedRun = { status: 'skipped', period, at: now, codes: [], attempts: 0, reason };
      return withRun(before, run, slotAt(now, settings));
    };
    const skipped = writeOff(record, answer.period);
    return answer.closed ? writeOffTheRest(skipped, now, writeOff) : skipped;
  });
  if (answer.outcome === 'skipped' && !dryRun) await expireSteps(services, storeId, answer.period);
  return answer;
}

/** Writes off all that the store still owes, in one row. The cursor passes it, so it stays written off if the store returns. */
function writeOffTheRest(
  record: StoreRecord,
  now: number,
  writeOff: (record: StoreRecord, period: RunPeriod) => StoreRecord,
): StoreRecord {
  const [first, ...later] = owedPeriods(record, now);
  const last = later.at(-1);
  const rest = first && last ? periodBetween(first.start, last.end, record.schedule!) : first;
  const settled = rest ? writeOff(record, rest) : record;
  return { ...settled, account: closedAccount(settled) };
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
