import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { RunLog, RunReport, StoreDetail } from '../../../client/views/index.ts';
import { localTime, zoneName } from '../store-words.ts';
import { jobPath, slotPath, withQuery } from './addresses.ts';
import { handsOnFocus } from './focus.ts';
import { Badge } from './marks.tsx';
import { Card, Folded, Loaded, Table } from './parts.tsx';
import { RunNotes } from './run-notes.tsx';
import { useCanOperate, useReadOnce } from './server-calls.ts';
import { count, duration, minuteOf, secondOf } from './words.ts';

/** How many of a run's last lines are shown at first, and after each request for more. */
const LOG_LENGTHS = [200, 1000, 5000];

/** A store's runs, newest first. Only an operator is offered their log lines. */
export function StoreRuns({ store }: { store: StoreDetail }): ReactNode {
  const hasLogs = useCanOperate();
  const when = `When (${zoneName(store.timeZone)})`;
  const columns = ['Period', when, 'Outcome', 'Notes', 'Attempts', 'Took', 'Window (UTC)', 'Code'];
  if (hasLogs) columns.push('Log');
  return (
    <Card title="History" aside={<span className="muted">{count(store.runs.length, 'run')}</span>}>
      <Table name="Runs, newest first" columns={columns}>
        {store.runs.map((run) => (
          <RunRow
            key={`${run.period} ${run.onDemand && run.until}`}
            {...{ store, run, hasLogs }}
            span={columns.length}
          />
        ))}
      </Table>
    </Card>
  );
}

function RunRow(props: { store: StoreDetail; run: RunReport; hasLogs: boolean; span: number }): ReactNode {
  const { store, run, hasLogs, span } = props;
  const { job, storeId, timeZone, unrecordedSlots } = store;
  const { period, outcome, attempts, slot, since, until, at, durationMs, codeVersion, onDemand } = run;
  const [showsLog, setShowsLog] = useState(false);
  const logPath = withQuery(`${jobPath(job)}/log`, {
    id: storeId,
    period,
    at: outcome === 'running' ? undefined : at,
    onDemand: onDemand && 'true',
  });
  return (
    <>
      <tr>
        <th scope="row">
          {slot && !unrecordedSlots.includes(slot) ? (
            <Link href={slotPath(job, slot)}>{period}</Link>
          ) : (
            period
          )}
        </th>
        <td>{at ? localTime(at, timeZone) : slot && `Due ${localTime(slot, timeZone)}`}</td>
        <td>
          <Badge state={outcome === 'waiting' && run.why === 'needsAction' ? 'needs-action' : outcome} />
        </td>
        <td className="wide">
          <RunNotes run={run} />
        </td>
        <td>{attempts}</td>
        <td>{durationMs !== undefined && duration(durationMs)}</td>
        <td>{until && `${since ? minuteOf(since) : 'the beginning'} → ${minuteOf(until)}`}</td>
        <td>{codeVersion && <code>{codeVersion}</code>}</td>
        {hasLogs && (
          <td>
            {outcome !== 'notReached' && (
              <button className="bare more" aria-expanded={showsLog} onClick={() => setShowsLog(!showsLog)}>
                {showsLog ? 'Hide log' : 'Show log'}
              </button>
            )}
          </td>
        )}
      </tr>
      {showsLog && (
        <tr>
          <td colSpan={span} className="log">
            <Log path={logPath} />
          </td>
        </tr>
      )}
    </>
  );
}

function Log({ path }: { path: string }): ReactNode {
  const [step, setStep] = useState(0);
  const read = useReadOnce<RunLog>(`${path}&last=${LOG_LENGTHS[step]}`, { keepPrevious: true });
  return (
    <Loaded read={read} what="the log">
      {({ lines, earlier, complete }) => (
        <>
          {!complete && <p>The log group may have more lines.</p>}
          {earlier > 0 && (
            <p>
              {count(earlier, 'earlier line is', 'earlier lines are')} not shown.{' '}
              {step + 1 < LOG_LENGTHS.length ? (
                <button ref={handsOnFocus} className="bare more" onClick={() => setStep(step + 1)}>
                  Show earlier lines
                </button>
              ) : (
                "The job's log group has them."
              )}
            </p>
          )}
          {lines.map(({ time, level, message, details = '' }, index) => (
            <p key={earlier + index}>
              {secondOf(time)} <b>{level}</b> <Folded text={`${message} ${details}`} />
            </p>
          ))}
          {lines.length === 0 && <p>The log has no line that the job's logger wrote in this run.</p>}
        </>
      )}
    </Loaded>
  );
}
