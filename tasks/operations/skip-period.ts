import { readJobState } from '../../ledger/job/index.ts';
import {
  eachOf,
  entryNoter,
  prepareEntry,
  readRecord,
  termsOf,
  writeOffPeriod,
  type SkipAnswer,
} from '../../ledger/store/for-tasks.ts';
import { placingOf, type Job } from '../../workflows/job/index.ts';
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

export async function skipPeriod(services: Services, job: Job, event: SkipEvent): Promise<SkipAnswer> {
  const { clock, settings } = services;
  const { storeId, period, dryRun } = event;
  const now = clock.now();
  const placing = placingOf(job, settings);
  const [entry] = await lookUpStores(job, [storeId], now, placing);
  const reason = safeText(`Written off by an operator${event.reason ? `: ${event.reason}` : ''}`);

  const terms = termsOf(job, placing, services, await readJobState(services.table));
  // A store that no slot has visited yet owes what the source says.
  const known = await readRecord(services, storeId);
  // What a follower's store owes comes from its leader, also after it has left the follower's source.
  const { label, schedule } = known;
  const owing = entry ?? (services.leader && known.account && { id: storeId, label, schedule });
  const note =
    owing && (await prepareEntry(services, entryNoter(terms, now), known, owing, { each: eachOf(placing) }));
  return writeOffPeriod(services, storeId, { period, reason, closed: !entry, dryRun, now }, note);
}
