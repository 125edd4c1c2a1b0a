import { History } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { ErrorInfo } from '../../../client/errors.ts';
import type { JobStatus } from '../../../client/views/index.ts';
import { hookSentence } from '../../sentences.ts';
import type { Cause, FailureDigest } from '../failure-digest.ts';
import { backfill, runExpired } from './actions.ts';
import { jobPath, slotPath, storePath, withQuery } from './addresses.ts';
import { ActionButton } from './confirm.tsx';
import { JobLink } from './job-link.tsx';
import { AwsLink, ErrorText, Folded, Loaded } from './parts.tsx';
import { useRead, useSession } from './server-calls.ts';
import { StoresOnHold } from './stores-on-hold.tsx';
import { Trial, Requests, Verdict } from './verdict.tsx';
import { count, figure, minuteOf } from './words.ts';

/** The path of a job's failures and of its stores that wait for a person, which changes whenever its verdict does. */
export function failuresPath(status: Omit<JobStatus, 'periods'>): string | undefined {
  const { job, counts, failingStores, recoveredStores, unfinishedSlots, health } = status;
  const apart = [status.pausedStores, status.storesNeedingAction];
  const verdict = [failingStores, recoveredStores, unfinishedSlots, counts.red, ...apart].join('-');
  // A halt leads the verdict, and the stores that had failed by then may be why it came.
  const hasFailures = health === 'failing' || (health === 'halted' && failingStores > 0);
  return hasFailures || apart.some(Boolean) ? withQuery(`${jobPath(job)}/failures`, { verdict }) : undefined;
}

/** The verdict on a job, and under it each error with the stores that it struck. */
export function FailureList({ status }: { status: JobStatus }): ReactNode {
  const { job, health, counts, neverRan, hookTrouble } = status;
  const path = failuresPath(status);
  const read = useRead<FailureDigest>(path, {
    live: () => counts.running > 0,
    keepPrevious: true,
  });
  return (
    <>
      <section className="card" aria-label="Failures">
        <Verdict status={status}>{health === 'gaps' && <Backfill {...status} />}</Verdict>
        {path && (
          <Loaded read={read} what="the failures">
            {(failures) => <Causes job={job} failures={failures} />}
          </Loaded>
        )}
        <Trial {...status} />
        <Requests {...status} />
        {neverRan && health !== 'gaps' && (
          <footer>
            <span>{count(neverRan.count, 'slot')} never ran.</span>
            <Backfill {...status} />
          </footer>
        )}
        {hookTrouble && (
          <div className="note warn">
            <div>
              {hookSentence(hookTrouble)} at {minuteOf(hookTrouble.at)} UTC.{' '}
              <ErrorText error={hookTrouble.error} />
            </div>
            <AwsLink url={hookTrouble.url} />
          </div>
        )}
      </section>
      {path && read.data && (
        <>
          <StoresOnHold job={job} title="Stores that need action" {...read.data.needsAction} />
          <StoresOnHold job={job} title="Paused stores" {...read.data.paused} />
        </>
      )}
    </>
  );
}

/** The way to run the slots that never ran, which for a follower may be through its leader. */
function Backfill({ job, health, neverRan, pausedAt }: JobStatus): ReactNode {
  if (!neverRan) return null;
  if (neverRan.job !== job) {
    return <JobLink job={neverRan.job}>Backfill {neverRan.job} first</JobLink>;
  }
  if (pausedAt || health === 'halted') return null;
  return (
    <ActionButton primary={health === 'gaps'} action={backfill(neverRan.from, neverRan.to)}>
      <History /> Backfill…
    </ActionButton>
  );
}

function Causes({ job, failures }: { job: string; failures: FailureDigest }): ReactNode {
  const broken = Map.groupBy(failures.slots, ({ error }) => `${error.name}: ${error.message}`);
  const causes = [
    ...[...broken].map(([key, slots]) => (
      <CauseRow key={key} total={slots.length} unit="slot" error={slots[0]!.error} url={slots[0]!.url}>
        <SlotLinks job={job} times={slots.map(({ slot }) => slot)} />
      </CauseRow>
    )),
    ...failures.causes.map((cause, index) => <StoresCause key={index} job={job} cause={cause} />),
    ...(failures.moreCauses > 0
      ? [
          <p key="more" className="empty">
            And {count(failures.moreCauses, 'rarer error')}. Each slot's page lists its stores.
          </p>,
        ]
      : []),
  ];
  return causes.length > 0 && <Some items={causes} first={4} noun="errors" className="causes" />;
}

function StoresCause({ job, cause }: { job: string; cause: Cause }): ReactNode {
  const { error, runs, stores, named, slots, url } = cause;
  const hasRunner = useSession()?.hasRunner;
  const differ = named.some(({ message }) => message !== undefined);
  const items = named.map(({ storeId, label, message }) => (
    <span key={storeId}>
      <Link className="chip text" href={storePath(job, storeId)} title={storeId}>
        {label ?? storeId}
      </Link>{' '}
      {message !== undefined && <Folded text={message} />}
    </span>
  ));
  return (
    <CauseRow total={stores} unit="store" error={differ ? { ...error, message: '' } : error} url={url}>
      <Some
        items={items}
        total={stores}
        first={4}
        noun="stores"
        className={differ ? 'chips own-errors' : 'chips'}
      />
      {runs > stores && <span className="muted">{count(runs, 'failed run')}</span>}
      {slots.length > 0 && (
        <SlotLinks job={job} times={slots} outcome={error.name === 'RunExpired' ? 'expired' : 'failed'} />
      )}
      {error.name === 'RunExpired' && hasRunner && (
        <ActionButton action={runExpired}>Run them late…</ActionButton>
      )}
    </CauseRow>
  );
}

function CauseRow(props: {
  total: number;
  unit: string;
  error: ErrorInfo;
  url?: string | undefined;
  children: ReactNode;
}): ReactNode {
  const { total, unit, error, url, children } = props;
  return (
    <article className="cause">
      <p className="total">
        <strong>{figure(total)}</strong> {total === 1 ? unit : `${unit}s`}
      </p>
      <div>
        <ErrorText error={error} />
        {children}
      </div>
      <AwsLink url={url} />
    </article>
  );
}

function SlotLinks({
  job,
  times,
  outcome,
}: {
  job: string;
  times: readonly string[];
  outcome?: string;
}): ReactNode {
  const links = [...new Set(times)].map((time) => (
    <Link key={time} href={withQuery(slotPath(job, time), { outcome })}>
      {minuteOf(time)}
    </Link>
  ));
  return (
    <div className="slots">
      {links.length === 1 ? 'In slot' : 'In slots'}{' '}
      <Some items={links} first={5} noun="slots" className="chips" />
    </div>
  );
}

/** The first few of a list, and a button for the rest. `total` counts those that are not among the items too. */
function Some(props: {
  items: ReactNode[];
  total?: number;
  first: number;
  noun: string;
  className: string;
}): ReactNode {
  const { items, total = items.length, first, noun, className } = props;
  const [all, setAll] = useState(false);
  const folds = items.length > first + 1;
  return (
    <div className={className}>
      {folds && !all ? items.slice(0, first) : items}
      {(all || !folds) && total > items.length && (
        <span className="muted">and {figure(total - items.length)} more, which the slots' pages list</span>
      )}
      {folds && (
        <button className="bare more" aria-expanded={all} onClick={() => setAll(!all)}>
          {all ? `Fewer ${noun}` : `${figure(total - first)} more ${noun}`}
        </button>
      )}
    </div>
  );
}
