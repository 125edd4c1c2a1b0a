import pMap from 'p-map';
import type { Connection } from '../aws/connection.ts';
import { findJobs, loadJob, type JobAddress } from '../aws/deployed-job.ts';
import { explain } from '../errors.ts';
import { jobStatus, type JobStatus } from './status.ts';

/** A line of the list of jobs: its status without the grid, or why that cannot be read. */
export type JobOverview = Omit<JobStatus, 'periods'> | { readonly job: string; readonly problem: string };

/** Every job, by name. An operator may have rights on only some, so one that cannot be read hides no other. */
export async function listJobs(
  connection: Connection,
  options: { since?: number | undefined } = {},
): Promise<JobOverview[]> {
  const overviewOf = async (address: JobAddress): Promise<JobOverview> => {
    try {
      const { periods: _periods, ...overview } = await jobStatus(await loadJob(connection, address), options);
      return overview;
    } catch (error) {
      return { job: address.name, problem: explain(error).message };
    }
  };
  return pMap(await findJobs(connection), overviewOf, { concurrency: 8 });
}
