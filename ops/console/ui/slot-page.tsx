import { ChevronLeft, ChevronRight, History, RotateCw } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { formatTime, slotLength, slotStart } from '../../../workflows/schedule/slots.ts';
import type { Pass } from '../../../client/aws/index.ts';
import type { SlotDetail } from '../../../client/views/index.ts';
import type { Place } from '../routes/jobs.ts';
import { backfill, redrive } from './actions.ts';
import { slotPath, useParameters, withQuery } from './addresses.ts';
import { ActionButton } from './confirm.tsx';
import { JobLink } from './job-link.tsx';
import { Badge, markOf } from './marks.tsx';
import { AwsLink, Card, ErrorText, Loaded, Table } from './parts.tsx';
import { useRead } from './server-calls.ts';
import { StateGraph } from './state-graph.tsx';
import { StoreList } from './store-list.tsx';
import { count, duration, figure, minuteOf, secondOf } from './words.ts';

/** One slot: its stores, its passes, and its execution's way through the state machine. */
export function SlotPage({ place, time }: { place: Place; time: string }): ReactNode {
  const { buckets } = useParameters();
  const read = useRead<SlotDetail>(withQuery(slotPath(place.job, time), { buckets }), {
    live: ({ status }) => status?.state === 'running',
  });
  return (
    <>
      <title>{`${time} · ${place.job} · Daywheel`}</title>
      <Loaded read={read} what="the slot">
        {(detail) => (
          <>
            <Heading place={place} detail={detail}>
              {detail.status?.state === 'red' && (
                <ActionButton primary action={redrive(detail.slot.time)}>
                  <RotateCw /> Redrive…
                </ActionButton>
              )}
            </Heading>
            <Situation detail={detail} />
            <div className="columns">
              <div>
                {detail.status?.stores !== undefined && (
                  <StoreList job={place.job} slot={detail.slot} status={detail.status} />
                )}
                <Passes {...detail} />
              </div>
              <StateGraph detail={detail} />
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}

function Heading(props: { place: Place; detail: SlotDetail; children: ReactNode }): ReactNode {
  const { slot, status, period, bucket, execution } = props.detail;
  const neighbour = (step: number): string =>
    slotPath(props.place.job, formatTime(slotStart(slot) + step * slotLength(slot)));
  const facts = [
    `Period ${period}`,
    `bucket ${bucket}`,
    execution?.redriveCount && `redriven ${count(execution.redriveCount, 'time')}`,
    execution?.stoppedAt && `took ${duration(execution.stoppedAt - execution.roundAt)}`,
  ];
  return (
    <header className="heading">
      <div>
        <h1>
          Slot {minuteOf(slot.time)} UTC {status && <Badge state={markOf(status)} />}
        </h1>
        <p>
          {facts.filter(Boolean).join(' · ')} <AwsLink url={execution?.url} />
        </p>
      </div>
      <Link className="button" href={neighbour(-1)} aria-label="Previous slot" title="Previous slot">
        <ChevronLeft />
      </Link>
      <Link className="button" href={neighbour(1)} aria-label="Next slot" title="Next slot">
        <ChevronRight />
      </Link>
      {props.children}
    </header>
  );
}

/** Whatever the list of stores cannot say: why there is none, or how far the running pass has come. */
function Situation({ detail }: { detail: SlotDetail }): ReactNode {
  const { slot, status, after, execution, children, passes } = detail;
  const runIt = (
    <ActionButton primary action={backfill(slot.time, slot.time)}>
      <History /> Run this slot…
    </ActionButton>
  );
  const note = (tone: string, words: ReactNode, button?: ReactNode): ReactNode => (
    <div className={`note ${tone}`}>
      <div>{words}</div>
      {button}
    </div>
  );
  if (!status) {
    const ahead = slotStart(slot) > Date.now();
    return note(
      'quiet',
      ahead
        ? "This slot's time has not come yet."
        : "This slot came before the job's first tick, or is too old to be kept. A store that was run by name has that run on its own page.",
    );
  }
  if (status.state === 'missed') {
    const leaders = after && (
      <JobLink job={after} href={slotPath(after, slot.time)}>
        Run it in {after} first
      </JobLink>
    );
    return note('warn', 'This slot never started, so none of its stores ran.', leaders ?? runIt);
  }
  if (status.state === 'paused') {
    return note('quiet', 'This slot was passed over because the job was paused.', runIt);
  }
  if (status.state === 'mended') {
    return note(
      'quiet',
      'This slot ended red. All of its stores have finished since, so it needs no redrive.',
    );
  }
  const error = execution?.error ?? status.error;
  if (error && error.name !== 'StoresFailed') return note('bad', <ErrorText error={error} />);
  if (status.state !== 'running' || !children || passes.at(-1)?.end || !passes.at(-1)?.mapRunArn) return null;
  const ended = children.succeeded + children.failed;
  return note(
    'busy',
    <label className="progress">
      Pass {children.pass.number}: {figure(ended)} of {count(children.total, 'child', 'children')} ended,{' '}
      {figure(children.running)} running
      <progress value={ended} max={children.total} />
    </label>,
  );
}

function Passes({ passes, status, execution }: SlotDetail): ReactNode {
  return (
    <Card title="Passes">
      {passes.length === 0 ? (
        <p className="empty">
          {status?.executionArn && !execution
            ? "Step Functions has no history of this slot's execution."
            : 'No pass has begun.'}
        </p>
      ) : (
        <div className="short">
          <Table
            name="Passes, newest first"
            columns={['Round', 'Pass', 'Began (UTC)', 'Took', 'Stores due', 'Children', 'Then']}
          >
            {passes.toReversed().map((pass, index) => (
              <tr key={passes.length - index}>
                <td>{pass.round}</td>
                <td>{pass.endedIn ?? `${pass.number}${pass.resumed ? ', resumed' : ''}`}</td>
                <td>{secondOf(pass.startedAt)}</td>
                <td>{pass.end && duration(pass.end.at - pass.startedAt)}</td>
                <td>{pass.due !== undefined && figure(pass.due)}</td>
                <td>{pass.children !== undefined && figure(pass.children)}</td>
                <td>{endingOf(pass)}</td>
              </tr>
            ))}
          </Table>
        </div>
      )}
    </Card>
  );
}

function endingOf({ end }: Pass): ReactNode {
  if (!end) return <Badge state="running" />;
  if (end.error) return <Badge state="failed">{end.error}</Badge>;
  if (end.waitSeconds === undefined) return <Badge state="succeeded">Slot done</Badge>;
  return `Wait ${duration(end.waitSeconds * 1000)}`;
}
