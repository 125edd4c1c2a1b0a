import type { DeployedJob } from '../../../client/aws/index.ts';
import {
  jobActions,
  jobStatus,
  jobTrends,
  listFailures,
  type JobOverview,
  type JobStatus,
} from '../../../client/views/index.ts';
import { SECOND } from '../../../workflows/schedule/index.ts';
import { digestFailures, failuresFreshFor, NAMED_RUNS } from '../failure-digest.ts';
import type { Viewer } from '../options.ts';
import { jobRoute, type Call, type DataRoute } from './route.ts';

/** Who is looking, and what this console can do. */
export interface Session extends Viewer {
  readonly hasRunner: boolean;
  /** Absent when the console shows every job. */
  readonly jobs?: readonly string[] | undefined;
}

/** Where a job lives, which every page shows and every confirmation repeats. */
export interface Place {
  readonly job: string;
  readonly account: string;
  readonly region: string;
  readonly local: boolean;
  readonly onDemand: boolean;
  readonly hasMaxLateness: boolean;
}

export const JOB_ROUTES: readonly DataRoute[] = [
  {
    method: 'GET',
    path: '/api/session',
    needs: 'read',
    answer: async ({ viewer, runner, jobs }): Promise<Session> => ({
      ...viewer,
      hasRunner: runner !== undefined,
      jobs: jobs.allowed,
    }),
  },
  {
    method: 'GET',
    path: '/api/jobs',
    needs: 'read',
    answer: (call) => call.reads.get(['jobs'], () => overviews(call), 5 * SECOND),
  },
  jobRoute('GET', '', 'read', async ({ name, account, region, settings, connection }): Promise<Place> => ({
    job: name,
    account,
    region,
    local: connection.local,
    onDemand: settings.onDemand !== undefined,
    hasMaxLateness: settings.maxLateness !== undefined,
  })),
  jobRoute('GET', '/status', 'read', (job, call) => statusOf(job, call, call.fields.time('since'))),
  // `verdict` sums up the status that the page shows, so that the failures beside it are never older than it is.
  jobRoute('GET', '/failures', 'read', async (job, call) =>
    call.reads.get(
      ['failures', job.name, call.fields.text('verdict')],
      () => listFailures(job, { limit: NAMED_RUNS }).then(digestFailures),
      failuresFreshFor(await statusOf(job, call)),
    ),
  ),
  jobRoute('GET', '/actions', 'read', (job, { reads }) =>
    reads.get(['actions', job.name], () => jobActions(job)),
  ),
  jobRoute('GET', '/trends', 'read', (job, { reads }) =>
    reads.get(['trends', job.name], () => jobTrends(job), 10 * SECOND),
  ),
];

function statusOf(job: DeployedJob, { reads }: Call, since?: number): Promise<JobStatus> {
  return reads.get(['status', job.name, since], () => jobStatus(job, { since }));
}

function overviews(call: Call): Promise<JobOverview[]> {
  return call.jobs.readEach(async (job) => {
    const { periods: _periods, ...overview } = await statusOf(job, call);
    return overview;
  });
}
