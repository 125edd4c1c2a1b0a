import type { ReactNode } from 'react';
import { Link, Redirect } from 'wouter';
import type { JobOverview, JobStatus } from '../../../client/views/index.ts';
import { onHoldSentence } from '../../sentences.ts';
import type { FailureDigest } from '../failure-digest.ts';
import { jobPath } from './addresses.ts';
import { failuresPath } from './failure-list.tsx';
import { Frame } from './frame.tsx';
import { JobTies } from './job-page.tsx';
import { Badge } from './marks.tsx';
import { ErrorText, Loaded, Table } from './parts.tsx';
import { useRead, useReadOnce } from './server-calls.ts';
import { ScheduleBadge, Tally } from './slot-grid.tsx';
import { HaltText, headlineOf, HEALTH_MARKS } from './verdict.tsx';
import { count } from './words.ts';

/** Every job, with those that need attention first. */
export function JobsPage({ skipIfOne }: { skipIfOne?: boolean }): ReactNode {
  const read = useRead<JobOverview[]>('/jobs');
  const [only, another] = read.data ?? [];
  if (skipIfOne && only && !another) return <Redirect href={jobPath(only.job)} replace />;
  return (
    <Frame>
      <title>Jobs · Daywheel</title>
      <h1>Jobs</h1>
      <Loaded read={read} what="the jobs">
        {(jobs) => (
          <div className="card jobs">
            {jobs.length === 0 ? (
              <p className="empty">
                No job is deployed here. Check the profile and the Region, or use --local.
              </p>
            ) : (
              <Table name="Jobs" columns={['Job', 'State', 'Recent slots', 'Schedule']}>
                {jobs
                  .toSorted((a, b) => rankOf(a) - rankOf(b))
                  .map((job) => (
                    <JobRow key={job.job} job={job} />
                  ))}
              </Table>
            )}
          </div>
        )}
      </Loaded>
    </Frame>
  );
}

function JobRow({ job }: { job: JobOverview }): ReactNode {
  return (
    <tr>
      <th scope="row" className="name">
        <Link href={jobPath(job.job)}>{job.job}</Link>
      </th>
      {'problem' in job ? (
        <td colSpan={3} className="wide">
          <Badge state="missed">Cannot be read</Badge> <span className="text">{job.problem}</span>
        </td>
      ) : (
        <>
          <td className="wide">
            <div className="notes">
              <HealthBadge job={job} />
              {job.halt && <HaltText halt={job.halt} />}
              {job.leadingError && !job.halt && <ErrorText error={job.leadingError} />}
              {job.health === 'failing' && <OtherErrors job={job} />}
              {job.trial && !job.halt && <span>Version {job.trial.code} is on trial</span>}
              <span className="muted">{onHoldSentence(job.pausedStores, job.storesNeedingAction)}</span>
            </div>
          </td>
          <td>{Object.values(job.counts).some(Boolean) ? <Tally status={job} /> : 'No recent slot'}</td>
          <td className="wide">
            <JobTies {...job} /> <ScheduleBadge {...job} />
          </td>
        </>
      )}
    </tr>
  );
}

/** The list shows one error for a job, which must not pass for that of all its failing stores. */
function OtherErrors({ job }: { job: Omit<JobStatus, 'periods'> }): ReactNode {
  const { data } = useReadOnce<FailureDigest>(failuresPath(job));
  if (!data) return null;
  const ofSlots = new Set(data.slots.map(({ error }) => `${error.name}: ${error.message}`));
  const others = data.causes.length + data.moreCauses + ofSlots.size - 1;
  return others > 0 && <Link href={jobPath(job.job)}>and {count(others, 'other error')}</Link>;
}

function HealthBadge({ job }: { job: Omit<JobStatus, 'periods'> }): ReactNode {
  const { tone, Icon } = HEALTH_MARKS[job.health];
  return (
    <span className={`badge ${tone}`}>
      <Icon strokeWidth={2.75} /> {headlineOf(job)}
    </span>
  );
}

/** The marks are listed from the worst state to the best. */
function rankOf(job: JobOverview): number {
  return Object.keys(HEALTH_MARKS).indexOf('problem' in job ? 'gaps' : job.health);
}
