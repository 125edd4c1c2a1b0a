import { Pause, Play, RefreshCw, SkipForward } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { StoreDetail } from '../../../client/views/index.ts';
import { progressWords } from '../../sentences.ts';
import type { Place } from '../routes/jobs.ts';
import { isCatchingUp, localTime, STORE_STATES, storeStory, zoneName } from '../store-words.ts';
import { ActionList } from './action-list.tsx';
import { pauseOrResumeStore, resync, runStore, skip } from './actions.ts';
import { jobPath, searchPath, slotPath, storePath, useParameters } from './addresses.ts';
import { ActionButton, type Action } from './confirm.tsx';
import { JobLink } from './job-link.tsx';
import { MARKS } from './marks.tsx';
import { ErrorText, Loaded } from './parts.tsx';
import { useRead } from './server-calls.ts';
import { StoreRuns } from './store-runs.tsx';
import { capitalized, count, duration, minuteOf } from './words.ts';

/** Where one store stands and why, and its runs, newest first. */
export function StorePage({ place }: { place: Place }): ReactNode {
  const { id: typed = '' } = useParameters();
  const read = useRead<StoreDetail>(storePath(place.job, typed), {
    live: ({ state, running, requestedAt }) => running || state === 'waiting' || requestedAt !== undefined,
  });
  const { storeId = typed, label } = read.data ?? {};
  return (
    <>
      <title>{`${label ?? storeId} · ${place.job} · Daywheel`}</title>
      <header className="heading">
        <div>
          <h1>
            Store <span className="text">{label ?? storeId}</span>
          </h1>
          {label && <p className="text">{storeId}</p>}
        </div>
        {read.data && read.data.state !== 'unknown' && <Steering place={place} store={read.data} />}
      </header>
      <Loaded read={read} what="the store's history">
        {(store) => (
          <>
            <Standing place={place} store={store} />
            {store.runs.length > 0 && <StoreRuns store={store} />}
            <ActionList job={store.job} actions={store.actions} timeZone={store.timeZone} />
          </>
        )}
      </Loaded>
    </>
  );
}

function Steering({ place, store }: { place: Place; store: StoreDetail }): ReactNode {
  const isPaused = store.state === 'paused';
  return (
    <>
      {!store.runsEachPeriod && (
        <ActionButton action={resync(store, place.onDemand)}>
          <RefreshCw /> Resync…
        </ActionButton>
      )}
      <ActionButton primary={isPaused} action={pauseOrResumeStore(store)}>
        {isPaused ? <Play /> : <Pause />} {isPaused ? 'Resume' : 'Pause'}…
      </ActionButton>
    </>
  );
}

/** What the run has said of itself. A bar needs both numbers. */
function Progress({ progress }: StoreDetail): ReactNode {
  if (!progress) return null;
  const { done, total } = progress;
  return (
    <label className="progress underneath busy">
      <span className="text">{progressWords(progress)}</span>
      {done !== undefined && total !== undefined && total > 0 && <progress value={done} max={total} />}
    </label>
  );
}

/** The plain words come first. What only an engineer can use goes under them. */
function Standing({ place, store }: { place: Place; store: StoreDetail }): ReactNode {
  const { job, storeId, state, cause, runs, owes, after } = store;
  const { tone, Icon } = MARKS[STORE_STATES[state].mark];
  const { headline, detail, next } = storeStory(store);
  const { words, action } = wayToRun(place, store);
  const needsNothingMore = state === 'healthy' || state === 'running' || isCatchingUp(store);
  const slot = state === 'notReached' && !cause?.onDemand ? runs[0]?.slot : undefined;
  return (
    <section className="card" aria-label="Standing">
      <header className={`verdict ${tone}`}>
        <Icon />
        <div>
          <h2 aria-live="polite" className="text">
            {headline}
          </h2>
          <p className="text">{[detail, next].filter(Boolean).join(' ')}</p>
          {state === 'waitingForLeader' && after && (
            <JobLink job={after} href={storePath(after, storeId)}>
              See this store in {after}
            </JobLink>
          )}
          {store.jobState === 'halted' && <Link href={jobPath(job)}>See why {job} has halted</Link>}{' '}
          {state === 'unknown' && (
            <Link href={searchPath(storeId)}>Search for it as a part of a label or ID</Link>
          )}
        </div>
        {owes && !needsNothingMore && state !== 'queued' && (
          <ActionButton action={skip(store, owes.next)}>
            <SkipForward /> Skip {owes.next}…
          </ActionButton>
        )}
        {state !== 'paused' && (
          <ActionButton primary={!needsNothingMore} action={action}>
            <Play /> {words}…
          </ActionButton>
        )}
      </header>
      <Progress {...store} />
      {(cause?.error ?? slot) && (
        <p className="underneath">
          {slot && cause?.reason && `${cause.reason}. `}
          {cause?.error && <ErrorText error={cause.error} />}{' '}
          {slot && <Link href={slotPath(job, slot)}>See the slot {minuteOf(slot)} UTC</Link>}
        </p>
      )}
      {state !== 'unknown' && <Facts {...store} />}
    </section>
  );
}

function Facts({
  lastSuccessAt,
  failedInARow,
  owes,
  nextRunAt,
  schedule,
  after,
  timeZone,
}: StoreDetail): ReactNode {
  const local = (time: string): string => `${localTime(time, timeZone)} ${zoneName(timeZone)}`;
  const ago = (time: string): string => duration(Math.max(0, Date.now() - Date.parse(time)));
  const facts = {
    'Last success': lastSuccessAt ? `${local(lastSuccessAt)}, ${ago(lastSuccessAt)} ago` : 'None',
    'Scheduled runs failed in a row': String(failedInARow),
    Owes: owes ? `${count(owes.count, 'period')}, from ${owes.next}` : 'Nothing',
    'Next scheduled run': nextRunAt ? local(nextRunAt) : 'None is planned',
    Schedule: after ? `After ${after}, ${schedule}` : capitalized(schedule),
  };
  return (
    <dl className="facts">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** The run that mends what is wrong with the store, or that runs it once more if nothing is. */
function wayToRun(place: Place, history: StoreDetail): { words: string; action: Action } {
  const { state, cause, owes } = history;
  const isDone = state === 'healthy' && !owes;
  if (place.onDemand && (isDone || cause?.onDemand || state === 'needsAction')) {
    return { words: 'Run now', action: runStore(history, 'now') };
  }
  if (isDone) return { words: 'Run again', action: runStore(history, 'force') };
  const hasFailed = state === 'failing' || state === 'recovered';
  const isLate = place.hasMaxLateness && (hasFailed || state === 'notReached' || state === 'unknown');
  const period = hasFailed && !owes && !cause?.onDemand ? cause?.period : undefined;
  return {
    words: state === 'recovered' ? `Run ${cause?.period}` : 'Run now',
    action: runStore(history, isLate || cause?.error?.name === 'RunExpired' ? 'force' : 'due', period),
  };
}
