import {
  CircleCheck,
  CircleDashed,
  CirclePause,
  CircleX,
  Hourglass,
  OctagonX,
  RotateCw,
  TriangleAlert,
  type LucideIcon,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { HaltNotice } from '../../../client/actions/index.ts';
import type { Health, JobStatus } from '../../../client/views/index.ts';
import { jobSentence } from '../../sentences.ts';
import { redrive } from './actions.ts';
import { ActionButton } from './confirm.tsx';
import { count, duration, figure, minuteOf } from './words.ts';

export const HEALTH_MARKS: Record<Health, { tone: string; Icon: LucideIcon; advice?: string }> = {
  halted: { tone: 'bad', Icon: OctagonX },
  failing: { tone: 'bad', Icon: CircleX },
  behind: {
    tone: 'bad',
    Icon: Hourglass,
    advice: 'The job has more work than it can do. Raise its concurrency or parallelism.',
  },
  recovering: { tone: 'warn', Icon: RotateCw },
  paused: { tone: 'quiet', Icon: CirclePause, advice: 'No slot starts until you resume.' },
  gaps: { tone: 'warn', Icon: TriangleAlert, advice: 'They were missed, or passed over during a pause.' },
  waiting: { tone: 'warn', Icon: Hourglass, advice: 'Each runs here as soon as it has succeeded there.' },
  idle: { tone: 'quiet', Icon: CircleDashed },
  healthy: { tone: 'good', Icon: CircleCheck },
};

/** The one line that someone who was paged reads first, and what to do about it. */
export function Verdict({ status, children }: { status: JobStatus; children?: ReactNode }): ReactNode {
  const { health, counts, needsRedrive, halt } = status;
  const { tone, Icon } = HEALTH_MARKS[health];
  return (
    <header className={`verdict ${tone}`}>
      <Icon />
      <div>
        <h2 aria-live="polite">{headlineOf(status)}</h2>
        {halt && <HaltText halt={halt} />}
        <p>
          {adviceOn(status)}{' '}
          {counts.running > 0 && `${count(counts.running, 'slot is', 'slots are')} running.`}
        </p>
      </div>
      {needsRedrive && !halt && (
        <ActionButton primary action={redrive()}>
          <RotateCw /> Redrive…
        </ActionButton>
      )}
      {children}
    </header>
  );
}

function adviceOn(status: JobStatus): string | undefined {
  const { health, counts, pausedAt, needsRedrive, tooManyNeedAction, requests } = status;
  if (health === 'behind' && requests?.overdue) {
    return 'They will still be served. If many are late, raise onDemand.concurrency.';
  }
  if (health !== 'failing') return HEALTH_MARKS[health].advice;
  if (tooManyNeedAction && !needsRedrive) {
    return "Look for a cause that they share, such as the app's own credentials. Each store tries again in its next run.";
  }
  // While all of the failures may be in slots that are still running, a redrive is no advice yet.
  if (counts.red === 0 && counts.running > 0) return undefined;
  return needsRedrive
    ? `${pausedAt ? 'Fix the cause and resume' : 'Fix the cause'}, then redrive: only unfinished stores run again.`
    : 'Their runs have expired. Each store goes on in its next period, or can be run from its own page.';
}

export function Trial({ trial, halt }: JobStatus): ReactNode {
  if (!trial) return null;
  const { code, succeeded, failed, needed } = trial;
  return (
    <footer>
      <span>
        Version <code>{code}</code> is on trial: {figure(succeeded)} of the {count(needed, 'store')} that it
        needs {succeeded === 1 ? 'has' : 'have'} succeeded, and {count(failed, 'has', 'have')} failed.
        {!halt && ' Until it has proved itself, slots run a few stores and hold the rest.'}
      </span>
    </footer>
  );
}

/** How many requests for runs on demand wait, and for how long. */
export function Requests({ requests }: JobStatus): ReactNode {
  if (!requests?.waiting) return null;
  const { waiting, overdue, longestWaitMs } = requests;
  return (
    <footer>
      <span>
        {count(waiting, 'request waits', 'requests wait')}
        {overdue > 0 && `, and ${count(overdue, 'is', 'are')} overdue`}.{' '}
        {longestWaitMs > 0 ? `The oldest has been due for ${duration(longestWaitMs)}.` : 'None is due yet.'}
      </span>
    </footer>
  );
}

/** A halt's reason takes a few sentences, so it goes under the headline. */
export function headlineOf(status: Omit<JobStatus, 'periods'>): string {
  return status.halt
    ? `Halted since ${minuteOf(status.halt.at)} UTC, and runs no store`
    : jobSentence(status);
}

export function HaltText({ halt }: { halt: HaltNotice }): ReactNode {
  return (
    <>
      <p className="text">{halt.reason}</p>
      <p className="text">{halt.remedy}</p>
    </>
  );
}
