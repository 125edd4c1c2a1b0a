import { ChartColumn, Pause, Play, Square } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { JobStatus } from '../../../client/views/index.ts';
import { formatTime } from '../../../workflows/schedule/slots.ts';
import type { Place } from '../routes/jobs.ts';
import { JobActions } from './action-list.tsx';
import { pauseOrResume, stop } from './actions.ts';
import { useActivities } from './activity-notes.tsx';
import { jobPath, useParameters, withQuery } from './addresses.ts';
import { ActionButton } from './confirm.tsx';
import { FailureList } from './failure-list.tsx';
import { JobLink } from './job-link.tsx';
import { Card, Loaded } from './parts.tsx';
import { useRead } from './server-calls.ts';
import { ScheduleBadge, SlotGrid, Tally } from './slot-grid.tsx';
import { capitalized, count, minuteOf } from './words.ts';

/** What is wrong now, the button that mends it, and the grid. */
export function JobPage({ place }: { place: Place }): ReactNode {
  const { since: typed } = useParameters();
  const since = typed && !Number.isNaN(Date.parse(typed)) ? typed : undefined;
  const read = useRead<JobStatus>(withQuery(`${jobPath(place.job)}/status`, { since }), {
    live: ({ counts }) => counts.running > 0,
    keepPrevious: true,
  });
  const status = read.data;
  // A rerun's executions belong to no slot, so the slots alone do not say whether there is anything to stop.
  const isActing = useActivities(place.job).data?.some(({ state }) => state === 'running');
  return (
    <>
      <title>{`${place.job} · Daywheel`}</title>
      <header className="heading">
        <div>
          <h1>
            {place.job} {status && <ScheduleBadge {...status} />}
          </h1>
          {status && (
            <p>
              <JobTies {...status} />, in {count(status.buckets, 'bucket')} · code{' '}
              <code>{status.codeVersion}</code> · as of {minuteOf(status.now)} UTC
            </p>
          )}
        </div>
        <Link className="button" href={`${jobPath(place.job)}/trends`}>
          <ChartColumn /> Trends
        </Link>
        {status && (
          <ActionButton action={pauseOrResume(status)}>
            {status.pausedAt ? <Play /> : <Pause />} {status.pausedAt ? 'Resume' : 'Pause'}…
          </ActionButton>
        )}
        {status && (status.counts.running > 0 || isActing) && (
          <ActionButton action={stop}>
            <Square /> Stop…
          </ActionButton>
        )}
      </header>
      <Loaded read={read} what="the job's slots">
        {(loaded) => (
          <>
            <FailureList status={loaded} />
            <Card title="Slots" aside={<Tally status={loaded} asLegend />}>
              <SlotGrid status={loaded} />
              <EarlierButton status={loaded} asked={since} />
            </Card>
            <JobActions job={place.job} />
          </>
        )}
      </Loaded>
    </>
  );
}

/** When the job runs, and how it is tied to other jobs. */
export function JobTies({
  schedule,
  after,
  followers,
  group,
  onDemand,
}: Omit<JobStatus, 'periods'>): ReactNode {
  return (
    <>
      {after && (
        <>
          After <JobLink job={after} /> ·{' '}
        </>
      )}
      {followers.map((name) => (
        <span key={name}>
          Followed by <JobLink job={name} /> ·{' '}
        </span>
      ))}
      {group && `Group ${group} · `}
      {onDemand && 'On demand · '}
      {capitalized(schedule)}
    </>
  );
}

/** Doubles the grid's span. Once it has been used it stays, since removing it would drop the keyboard's focus. */
function EarlierButton({ status, asked }: { status: JobStatus; asked: string | undefined }): ReactNode {
  const [, navigate] = useLocation();
  const since = Date.parse(status.since);
  const hasMore = status.periods[0]?.start === status.since && !(asked && Date.parse(asked) < since);
  if (!hasMore && !asked) return null;
  const earlier = withQuery(jobPath(status.job), {
    since: formatTime(since - status.periods.length * status.every),
  });
  return (
    <footer>
      <button className="bare more" aria-disabled={!hasMore} onClick={() => hasMore && navigate(earlier)}>
        {hasMore ? 'Show earlier periods' : 'No earlier period is kept'}
      </button>
    </footer>
  );
}
