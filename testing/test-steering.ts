import { readRecord } from '../ledger/store/index.ts';
import { pauseStore, resumeStore, resync, type RunServices } from '../tasks/for-testing.ts';
import type { Job } from '../workflows/job/index.ts';
import { parseTime } from '../workflows/schedule/index.ts';
import { readStoreId, type StoreId } from '../workflows/sources/index.ts';

/** The client's calls of the same names. Times are judged by the test's clock, which stands at its latest run. */
export interface TestSteering {
  /** Has the store's next run read again from `since`, or from the beginning. */
  resync(
    storeId: StoreId,
    options?: { readonly since?: string | Date; readonly reason?: string },
  ): Promise<void>;
  /** Until `resumeStore`, or until `until`, the store's runs have the status `paused` and call no handler. */
  pauseStore(
    storeId: StoreId,
    options?: { readonly reason?: string; readonly until?: string | Date },
  ): Promise<void>;
  resumeStore(storeId: StoreId): Promise<void>;
}

export function steeringOf(job: Job, services: RunServices): TestSteering {
  const known = async (given: StoreId): Promise<string> => {
    const id = readStoreId(given, 'hash');
    if (typeof id !== 'string') throw new Error(id.reason);
    if ((await readRecord(services, id)).revision > 0) return id;
    throw new Error(
      `testJob: the ledger knows no store ${JSON.stringify(id)}. Run it first, and name it by its ID.`,
    );
  };
  return {
    async resync(id, { since } = {}): Promise<void> {
      if (job.periods === 'each') {
        throw new Error(
          "testJob: a job with periods: 'each' cannot be resynced. To run a period again, force it.",
        );
      }
      await resync(services, { storeId: await known(id), since: timeIn(since, 'since') });
    },
    async pauseStore(id, { reason, until } = {}): Promise<void> {
      await pauseStore(services, { storeId: await known(id), reason, until: timeIn(until, 'until') });
    },
    async resumeStore(id): Promise<void> {
      await resumeStore(services, { storeId: await known(id) });
    },
  };
}

/** A time as a test gave it, as text. */
export function timeText(time: string | Date): string {
  return typeof time === 'string' ? time : (time.toJSON() ?? String(time));
}

function timeIn(time: string | Date | undefined, name: string): number | undefined {
  return time === undefined ? undefined : parseTime(timeText(time), name);
}
