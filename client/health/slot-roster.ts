import type { SlotRecord } from '../../ledger/slots/index.ts';
import {
  lookUpRecords,
  questionFor,
  standingInSlot,
  type Round,
  type StoreInSlot,
  type StoreRecord,
} from '../../ledger/store/index.ts';
import { readLines, readStores, type FailedStore, type RosterStore } from '../../tasks/for-client.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';

/** The stores that were selected. There are none before Select bucket has run. */
export async function readRoster(
  { files }: DeployedJob,
  { rosterKey }: Pick<SlotRecord, 'rosterKey'>,
): Promise<Iterable<RosterStore>> {
  return rosterKey ? readStores(files, rosterKey) : [];
}

/** The stores that failed in the round that wrote this summary. */
export async function readReport(
  { files }: DeployedJob,
  summary: SlotRecord['summary'],
): Promise<Iterable<FailedStore>> {
  return summary?.reportKey ? readLines(files, summary.reportKey) : [];
}

/**
 * How each of the stores stands in the round, by its own record.
 * @param trustStale Whether an eventually consistent read is good enough for this answer. By default none is.
 */
export function readStandings<Store extends RosterStore>(
  job: DeployedJob,
  stores: Iterable<Store>,
  round: Omit<Round, 'key'>,
  trustStale?: (state: StoreInSlot['state']) => boolean,
): AsyncGenerator<StoreInSlot & { store: Store; record: StoreRecord }> {
  return lookUpRecords(job, stores, {
    question: (store) => questionFor(store, round),
    trustStale:
      trustStale && ((store, record) => trustStale(standingInSlot(record, store, round, job).state)),
    visit: (store, record) => ({ ...standingInSlot(record, store, round, job), store, record }),
  });
}
