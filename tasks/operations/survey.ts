import { readJobState } from '../../ledger/job/index.ts';
import { readPlacement } from '../../ledger/slots/index.ts';
import { termsOf, type JobTerms } from '../../ledger/store/for-tasks.ts';
import { placingOf, type Job } from '../../workflows/job/index.ts';
import { newToken, slotAt, type Share } from '../../workflows/schedule/index.ts';
import { indexSql, listStores, sourceAdvice, type RejectedId } from '../../workflows/sources/index.ts';
import { withLeadersSchedules } from '../select/follow-leader.ts';
import { FOLDERS } from '../shared/files.ts';
import type { Services } from '../shared/services.ts';
import { writeStores } from '../shared/store-lists.ts';

/** Asks the select function, which can reach the database, who the stores are. It runs none of them. */
export interface SurveyEvent {
  readonly action: 'survey';
  /** Any time in the period that is asked about, in epoch milliseconds. */
  readonly at: number;
  /** Any count of shares will do: one for the whole fleet, or more to keep each answer small. */
  readonly share: Share;
}

/** One share of the stores, with how they are placed and billed in that period. */
export interface Survey extends JobTerms {
  /** The stores, for `readStores`. */
  readonly key: string;
  readonly stores: number;
  readonly rejected: readonly RejectedId[];
  /** The SQL that would make selection fast. */
  readonly index?: string | undefined;
  /** Any other way to make it fast, for a fleet of the size that this share suggests. */
  readonly advice?: string | undefined;
}

export async function survey(services: Services, job: Job, { at, share }: SurveyEvent): Promise<Survey> {
  const { settings, clock, files } = services;
  const placing = placingOf(job, settings, settings, await readPlacement(services, slotAt(at, settings)));
  const { stores, rejected } = await listStores(job, share, at, placing);
  const key = `${FOLDERS.surveys}${newToken(clock)}.jsonl`;
  await writeStores(files, key, await withLeadersSchedules(services, stores));

  return {
    key,
    stores: stores.length,
    rejected,
    ...termsOf(job, placing, services, await readJobState(services.table)),
    index: indexSql(job, placing),
    advice: sourceAdvice(job, stores.length * share.buckets),
  };
}
