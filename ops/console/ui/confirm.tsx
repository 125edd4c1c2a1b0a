import { useMutation } from '@tanstack/react-query';
import { createContext, use, useEffect, useRef, useState, type ReactNode } from 'react';
import type { Place } from '../api.ts';
import { jobPath, withQuery } from './addresses.ts';
import { Problem, Waiting } from './parts.tsx';
import { useReadOnce, write } from './server-calls.ts';

/** Something that the operator can do to a job. It is confirmed first. */
export interface Action<Preview = unknown> {
  /** The word on the button that confirms it. */
  readonly verb: string;
  /** What it is done to. @default - the job */
  readonly subject?: string;
  /** Under the job's own path. */
  readonly path: string;
  /** Sent with the preview's read and with the write. */
  readonly given?: Readonly<Record<string, string | undefined>>;
  readonly hasPreview?: true;
  /** The console paces it, so it needs the console's process until its last execution has started. */
  readonly paced?: true;
  /** What to say about it. With no `facts` there is nothing to do. */
  describe(preview: Preview): {
    readonly facts?: Readonly<Record<string, string>>;
    readonly text: ReactNode;
    readonly send?: object;
  };
}

/** Opens the confirmation of an action. */
export const Ask = createContext<(action: Action) => void>(() => {});

export function ActionButton(props: { action: Action; primary?: boolean; children: ReactNode }): ReactNode {
  const ask = use(Ask);
  return (
    <button className={props.primary ? 'primary' : undefined} onClick={() => ask(props.action)}>
      {props.children}
    </button>
  );
}

/** Holds the dialog apart from the buttons, so that it outlives one that a change of state removes. */
export function Confirmations({
  place,
  onStart,
  children,
}: {
  place: Place;
  onStart: (id: number) => void;
  children: ReactNode;
}): ReactNode {
  const [action, setAction] = useState<Action>();
  return (
    <Ask value={setAction}>
      {children}
      {action && (
        <Confirm place={place} action={action} onStart={onStart} onClose={() => setAction(undefined)} />
      )}
    </Ask>
  );
}

/** Shows where a write will land, and what it will do, before it is made. */
function Confirm(props: {
  place: Place;
  action: Action;
  onStart: (id: number) => void;
  onClose: () => void;
}): ReactNode {
  const { place, action } = props;
  const { verb, given = {}, hasPreview, paced } = action;
  const path = `${jobPath(place.job)}/${action.path}`;
  const preview = useReadOnce(hasPreview && withQuery(path, given));
  const about = hasPreview && !preview.isSuccess ? undefined : action.describe(preview.data);
  const dialog = useRef<HTMLDialogElement>(null);
  // A second click can come before React has disabled the button.
  const isSent = useRef(false);
  useEffect(() => dialog.current?.showModal(), []);
  const { mutate, isPending, error } = useMutation({
    mutationFn: () => write<{ id?: number }>(path, { ...given, ...about?.send }),
    onSuccess({ id }) {
      if (paced && id) props.onStart(id);
      dialog.current?.close();
    },
    onError: () => (isSent.current = false),
  });
  const send = (): void => {
    if (!isSent.current) mutate();
    isSent.current = true;
  };
  const account = place.local ? `${place.account} (local runtime)` : place.account;
  const facts = { Account: account, Region: place.region, Job: place.job, ...about?.facts };
  return (
    <dialog ref={dialog} aria-labelledby="question" onClose={props.onClose}>
      <h2 id="question" className="text">
        {verb} {action.subject ?? place.job}?
      </h2>
      <dl>
        {Object.entries(facts).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd className="text">{value}</dd>
          </div>
        ))}
      </dl>
      {preview.isLoading && <Waiting>Finding out what it would do…</Waiting>}
      {preview.error && <Problem title={`Cannot ${verb.toLowerCase()}`} error={preview.error} />}
      {about && <p>{about.text}</p>}
      {about?.facts && paced && (
        <p className="muted">
          You may close this tab.{' '}
          {place.local
            ? "If the console's process ends, nothing more starts, and what has finished stays finished."
            : "If the console's process ends, the executions that have started go on, and no more start."}{' '}
          Do this again to take up the rest.
        </p>
      )}
      {error && <Problem title={`Could not ${verb.toLowerCase()}`} error={error} />}
      <footer>
        <button onClick={() => dialog.current?.close()}>{isPending ? 'Close' : 'Cancel'}</button>
        <button className="primary" disabled={!about?.facts || isPending} onClick={send}>
          {isPending ? 'Working…' : verb}
        </button>
      </footer>
    </dialog>
  );
}
