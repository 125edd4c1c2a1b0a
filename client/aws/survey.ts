import { readStores, type RosterStore, type Survey } from '../../tasks/for-client.ts';
import type { Share } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from './deployed-job.ts';
import { invoke } from './invoke.ts';

/** A part of the fleet, with its stores read. */
export interface FleetShare extends Survey {
  readonly entries: Iterable<RosterStore>;
}

/** One small share is asked for first, to learn how many the whole fleet needs. */
const SAMPLE: Share = { bucket: 0, buckets: 64 };

/** Well within the select function's memory. */
const STORES_PER_SHARE = 200_000;

/** All stores that the job selects in the period of `at`. One share is asked for at a time, which leaves ticks a place. */
export async function* surveyFleet(job: DeployedJob, at: number): AsyncGenerator<FleetShare> {
  const { stores } = await askSelect(job, at, SAMPLE);
  const buckets = Math.max(1, Math.ceil((stores * SAMPLE.buckets) / STORES_PER_SHARE));
  for (let bucket = 0; bucket < buckets; bucket++) {
    const survey = await askSelect(job, at, { bucket, buckets });
    yield { ...survey, entries: await readStores(job.files, survey.key) };
  }
}

/** Has the select function, which can reach the database, look up one share. */
export function askSelect(job: DeployedJob, at: number, share: Share): Promise<Survey> {
  return invoke(job, job.selectFunction, { action: 'survey', at, share }, 'list its stores');
}
