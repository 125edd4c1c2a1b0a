import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { ActionName, ActionReport } from '../../../client/views/index.ts';
import { localTime, zoneName } from '../store-words.ts';
import { jobPath, storePath } from './addresses.ts';
import { Card, Folded, Loaded, Table } from './parts.tsx';
import { useRead } from './server-calls.ts';
import { minuteOf } from './words.ts';

const WORDS: Record<ActionName, string> = {
  pause: 'Paused the job',
  resume: 'Resumed the job',
  stop: 'Stopped the job',
  backfill: 'Ran slots',
  redrive: 'Redrove',
  rerun: 'Reran',
  runExpired: 'Ran expired runs late',
  resyncAll: 'Resynced every store',
  erase: 'Erased a store, whose ID has this hash',
  runStore: 'Ran',
  skip: 'Wrote off a period of',
  resync: 'Resynced',
  pauseStore: 'Paused',
  resumeStore: 'Resumed',
};

export function JobActions({ job }: { job: string }): ReactNode {
  const read = useRead<ActionReport[]>(`${jobPath(job)}/actions`);
  return (
    <Loaded read={read} what="who did what">
      {(actions) => <ActionList job={job} actions={actions} />}
    </Loaded>
  );
}

/** Who did what, newest first. With a `timeZone` it is one store's own list, on that store's clock. */
export function ActionList(props: {
  job: string;
  actions: readonly ActionReport[];
  timeZone?: string;
}): ReactNode {
  const { job, actions, timeZone } = props;
  if (actions.length === 0) return null;
  return (
    <Card title="Who did what">
      <div className="short">
        <Table
          name="Actions, newest first"
          columns={[`When (${zoneName(timeZone ?? 'UTC')})`, 'Who', 'What', 'Why']}
        >
          {actions.map(({ at, actor, action, storeId, detail, reason = '' }, index) => (
            <tr key={actions.length - index}>
              <td>{timeZone ? localTime(at, timeZone) : minuteOf(at)}</td>
              <td className="id text">{actor}</td>
              <td className="wide text">
                {WORDS[action as ActionName] ?? action}
                {storeId !== undefined &&
                  (timeZone ? (
                    ' this store'
                  ) : (
                    <>
                      {' '}
                      <Link href={storePath(job, storeId)}>{storeId}</Link>
                    </>
                  ))}
                {detail && `: ${detail}`}
              </td>
              <td className="wide">
                <Folded text={reason} />
              </td>
            </tr>
          ))}
        </Table>
      </div>
    </Card>
  );
}
