import { jobStatus, listJobs, type JobOverview, type JobStatus } from '../../../client/views/index.ts';
import { onHoldSentence, jobSentence, trialSentence } from '../../sentences.ts';
import { drawGrid } from '../grid.ts';
import { onHoldAdvice, expiredAdvice, gapsAdvice, haltAdvice, hookLine, nextSteps } from '../outcomes.ts';
import { READ_ONLY, type Session } from '../session.ts';
import { table } from '../table.ts';
import { andMore, counted, duration, errorLabel, harmless, number, slotLabel } from '../text.ts';
import { timeOption } from '../times.ts';

const RED_SLOTS_NAMED = 5;

/** `daywheel status`. It reports on the job, so red slots do not make it fail. */
export async function status(session: Session): Promise<boolean> {
  const { terminal, options, invocation } = session;
  const since = timeOption(options.since, '--since');
  if (invocation.argument === undefined) {
    const connection = await session.connect(READ_ONLY);
    const jobs = await listJobs(connection, { since });
    const place = await connection.place();
    terminal.result({ jobs }, () =>
      jobs.length > 0 ? jobLines(session, jobs) : [`There is no job in ${place}.`],
    );
    return jobs.length === 0 || jobs.some((job) => !('problem' in job));
  }
  const grid = await jobStatus(await session.job(READ_ONLY), { since });
  terminal.result(grid, () => [
    `${terminal.paint('bold', grid.job)}: ${grid.schedule}, in ${counted(grid.buckets, 'bucket')}, ` +
      `code ${grid.codeVersion}, ${scheduleOf(grid)}`,
    ...(grid.pauseReason ? [`Paused because: ${harmless(grid.pauseReason, 500)}`] : []),
    ...tiesOf(grid),
    verdictLine(session, grid),
    ...(grid.trial ? [trialSentence(grid.trial)] : []),
    ...requestLines(grid),
    '',
    ...drawGrid(grid, terminal.columns, terminal.paint),
    ...advice(session, grid),
  ]);
  return true;
}

function tiesOf({ followers, group, onDemand }: JobStatus): string[] {
  const ties = [
    followers.length > 0 && `followed by ${followers.join(', ')}`,
    group && `in the group ${group}`,
    onDemand && 'runs on demand',
  ];
  return ties.some(Boolean) ? [`Also: ${ties.filter(Boolean).join('; ')}`] : [];
}

function requestLines({ requests }: JobStatus): string[] {
  if (!requests?.waiting) return [];
  const { waiting, overdue, longestWaitMs } = requests;
  const longest = longestWaitMs > 0 ? `, the oldest for ${duration(longestWaitMs)}` : '';
  return [
    `${counted(waiting, 'request waits', 'requests wait')}${longest}${overdue > 0 ? ` (${number(overdue)} overdue)` : ''}`,
  ];
}

function verdictLine({ terminal }: Session, status: Omit<JobStatus, 'periods'>): string {
  const { health, leadingError } = status;
  const style =
    health === 'healthy' ? 'green' : health === 'failing' || health === 'halted' ? 'red' : 'yellow';
  const held = onHoldSentence(status.pausedStores, status.storesNeedingAction);
  return (
    terminal.paint(style, jobSentence(status)) +
    (held ? `${health === 'halted' ? '' : '.'} ${terminal.paint('yellow', held)}` : '') +
    (leadingError ? `  ${errorLabel(leadingError, 160)}` : '')
  );
}

function scheduleOf({ pausedAt, enabled, after }: Pick<JobStatus, 'pausedAt' | 'enabled' | 'after'>): string {
  if (pausedAt) return `PAUSED since ${slotLabel(pausedAt)}`;
  if (after) return `follows ${after}`;
  return enabled ? 'schedule on' : 'schedule OFF';
}

function jobLines(session: Session, jobs: readonly JobOverview[]): string[] {
  const states = ['green', 'red', 'running', 'paused', 'missed'] as const;
  const rows = jobs.flatMap((job) =>
    'problem' in job
      ? []
      : [
          [
            job.job,
            job.after ? `after ${job.after}` : job.schedule,
            number(job.buckets),
            ...states.map((state) => number(job.counts[state])),
            scheduleOf(job),
          ],
        ],
  );
  return [
    ...table([['JOB', 'RUNS', 'BUCKETS', ...states.map((state) => state.toUpperCase()), ''], ...rows]),
    '',
    ...jobs.flatMap((job) =>
      'problem' in job
        ? `${job.job}: ${harmless(job.problem)}`
        : [
            `${job.job}: ${verdictLine(session, job)}`,
            ...(job.trial ? [`  ${trialSentence(job.trial)}`] : []),
          ],
    ),
    '',
    `See a job's slots: ${session.command(`status ${jobs.length === 1 ? jobs[0]?.job : 'JOB'}`)}`,
  ];
}

function advice(session: Session, status: JobStatus): string[] {
  const { job, periods, pausedAt, halt, health, needsRedrive, behind, neverRan, hookTrouble, requests } =
    status;
  const slots = periods.flatMap((period) => period.slots).sort((a, b) => a.time.localeCompare(b.time));
  const red = slots.filter(({ state }) => state === 'red').reverse();
  const named = red.slice(0, RED_SLOTS_NAMED).map(({ time, failed, stores = 0, error }) => {
    const counts = failed
      ? `${number(failed)} of ${counted(stores, 'store')} failed`
      : 'ended with no summary';
    return `  ${slotLabel(time)}  ${error ? errorLabel(error, 160) : counts}`;
  });
  const lines = [
    ...(halt ? [haltAdvice(session, halt)] : []),
    ...(red.length > 0 ? ['Red:', ...named, ...andMore(red.length, named.length)] : []),
    // A halted job refuses a redrive, so only the first step applies.
    ...(needsRedrive ? nextSteps(session, job).slice(0, halt ? 1 : undefined) : []),
    ...(status.pausedStores + status.storesNeedingAction > 0 && !needsRedrive
      ? [onHoldAdvice(session, job)]
      : []),
    ...(health === 'failing' && !needsRedrive && status.failingStores > 0
      ? [expiredAdvice(session, job)]
      : []),
    ...(behind
      ? [`See what it needs: ${session.command(`plan ${job}${session.local ? '' : ' --deployed'}`)}`]
      : []),
    ...(requests?.overdue && !needsRedrive
      ? [`If the requests are not just queueing, send them again: ${session.command(`redrive ${job}`)}`]
      : []),
    ...(hookTrouble ? [hookLine(session, hookTrouble)] : []),
    ...(pausedAt ? [`Resume: ${session.command(`resume ${job}`)}`] : []),
    ...(neverRan && !halt ? [gapsAdvice(session, neverRan)] : []),
  ];
  return lines.length > 0 ? ['', ...lines] : [];
}
