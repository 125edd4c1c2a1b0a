import pMap from 'p-map';
import { readSlotRecords } from '../../ledger/slots/index.ts';
import { latestExpiry } from '../../ledger/store/index.ts';
import { readStoreStatus, type StoreStatusRead } from '../../tasks/for-client.ts';
import { slotAt, slotStart, visitOfPeriod } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { checkStoreId } from '../errors.ts';
import { historyFrom, type StoreHistory } from './history.ts';
import type { RunReport } from './run-report.ts';

/** A run that did not happen, because it could not start in time. Lengths of time are milliseconds. */
interface Lateness {
  readonly dueAt: string;
  readonly lateBy: number;
  readonly allowed?: number | undefined;
}

/** A store's history, with what its page needs to tell it to someone who does not know the job. */
export interface StoreDetail extends StoreHistory {
  /** Whether the job has `periods: 'each'`, so that its stores cannot be resynced. */
  readonly runsEachPeriod: boolean;
  /** Set when it is failing for that reason. */
  readonly lateness?: Lateness | undefined;
  /** The slots of its runs that have nothing to show, since the store was run by name before any tick. */
  readonly unrecordedSlots: string[];
}

export async function storeDetail(job: DeployedJob, typed: string): Promise<StoreDetail> {
  const read = await readStoreStatus(job, checkStoreId(typed));
  const history = await historyFrom(job, read);
  return {
    ...history,
    runsEachPeriod: read.jobState.periods === 'each',
    unrecordedSlots: await findUnrecorded(job, history.runs, read.jobState.firstSlot),
    lateness: history.cause?.error?.name === 'RunExpired' ? latenessOf(job, read) : undefined,
  };
}

function latenessOf({ settings }: DeployedJob, { history, placing }: StoreStatusRead): Lateness | undefined {
  const { storeId: id, schedule } = history.record;
  const expired = latestExpiry(history.record);
  if (!expired) return undefined;
  const { slot } = visitOfPeriod({ id, schedule }, expired.period.start, placing);
  return { dueAt: slot.time, lateBy: expired.at - slotStart(slot), allowed: settings.maxLateness };
}

/** From the job's first tick on, a slot with no record is a missed one, which has a page. */
async function findUnrecorded(job: DeployedJob, runs: RunReport[], firstSlot = Infinity): Promise<string[]> {
  const early = runs.flatMap(({ slot }) => (slot !== undefined && Date.parse(slot) < firstSlot ? slot : []));
  const unlessRecorded = async (slot: string): Promise<string[]> => {
    const time = Date.parse(slot);
    const records = await readSlotRecords(job, slotStart(slotAt(time, job.settings)), time + 1);
    return records.length > 0 ? [] : [slot];
  };
  return (await pMap(new Set(early), unlessRecorded, { concurrency: 8 })).flat();
}
