import { X } from 'lucide-react';
import { useEffect, useState, type ReactNode } from 'react';
import type { Activity } from '../activities.ts';
import type { Place } from '../api.ts';
import { jobPath } from './addresses.ts';
import { Confirmations } from './confirm.tsx';
import { queries, useRead, write } from './server-calls.ts';
import { count, figure } from './words.ts';

/** How an action ended is soon old news, and the page itself says how things stand. */
const SHOWN_AFTER_END = 8000;

/** Lets the pages of a job ask for actions, and shows how the long ones are getting on. */
export function WithActions({ place, children }: { place: Place; children: ReactNode }): ReactNode {
  const [watched, setWatched] = useState<readonly number[]>([]);
  const { data = [] } = useRead<Activity[]>(`${jobPath(place.job)}/activities`, {
    live: (all) => all.some(({ state }) => state === 'running') && 500,
  });
  return (
    <Confirmations place={place} onStart={(id) => setWatched([...watched, id])}>
      <div role="status" className="notices">
        {data
          .filter(({ id, state }) => state === 'running' || watched.includes(id))
          .map((activity) => (
            <ActivityNote
              key={activity.id}
              job={place.job}
              activity={activity}
              dismiss={() => setWatched((ids) => ids.filter((id) => id !== activity.id))}
            />
          ))}
      </div>
      {children}
    </Confirmations>
  );
}

function ActivityNote({
  job,
  activity,
  dismiss,
}: {
  job: string;
  activity: Activity;
  dismiss: () => void;
}): ReactNode {
  const { id, title, total, ended, red, state, fate, problem } = activity;
  useEffect(() => {
    if (state === 'running') return undefined;
    void queries.invalidateQueries();
    // An action that could not go on left nothing else to tell of it.
    const timer = state === 'failed' ? undefined : setTimeout(dismiss, SHOWN_AFTER_END);
    return () => clearTimeout(timer);
  }, [state]);

  const progress = total > 1 ? `${figure(ended)} of ${count(total, 'execution')} ended` : '';
  const failed = total > 1 ? `${figure(red)} of ${count(total, 'execution')} failed` : 'failed';
  const words = {
    running: progress || 'running',
    done: total === 0 ? 'nothing was left to do' : fate ? `the store ${fate}` : red > 0 ? failed : 'done',
    cancelled: 'cancelled, so nothing more starts',
    failed: 'could not go on',
  };
  return (
    <div className={`note ${state === 'running' ? 'busy' : red > 0 || state === 'failed' ? 'bad' : 'quiet'}`}>
      <div className="text">
        {title}: {words[state]}. {problem}
      </div>
      {state === 'running' ? (
        total > 1 && (
          <button onClick={() => void write(`${jobPath(job)}/cancel`, { id: String(id) })}>
            Start no more
          </button>
        )
      ) : (
        <button aria-label="Dismiss" className="bare" onClick={dismiss}>
          <X />
        </button>
      )}
    </div>
  );
}
