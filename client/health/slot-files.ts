import type { SlotRecord } from '../../ledger/slots/slot-records.ts';
import { readLines } from '../../tasks/shared/files.ts';
import type { FailedStore } from '../../tasks/shared/report.ts';
import { readStores, type RosterStore } from '../../tasks/shared/store-lists.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';

/** The stores that were selected. There are none before Select bucket has run. */
export async function readRoster(
  { files }: DeployedJob,
  { rosterKey }: Pick<SlotRecord, 'rosterKey'>,
): Promise<Iterable<RosterStore>> {
  return rosterKey ? readStores(files, rosterKey) : [];
}

/** The stores that failed in the slot's last round that reached its end. */
export async function readReport(
  { files }: DeployedJob,
  { summary }: SlotRecord,
): Promise<Iterable<FailedStore>> {
  return summary?.reportKey ? readLines(files, summary.reportKey) : [];
}
