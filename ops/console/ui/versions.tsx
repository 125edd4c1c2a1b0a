import { RotateCw } from 'lucide-react';
import type { ReactNode } from 'react';
import type { VersionTrend } from '../../../client/views/index.ts';
import { rerun } from './actions.ts';
import { ActionButton } from './confirm.tsx';
import { Badge } from './marks.tsx';
import { Card, Table } from './parts.tsx';
import { useCanOperate } from './server-calls.ts';
import { duration, figure, minuteOf } from './words.ts';

const COLUMNS = [
  'Version',
  'First ran (UTC)',
  'Last ran (UTC)',
  'Succeeded',
  'Failed',
  'Median',
  '95th percentile',
];

/** What each version of the code did, in the order in which they first ran. */
export function Versions({ versions }: { versions: readonly VersionTrend[] }): ReactNode {
  const canOperate = useCanOperate();
  return (
    <Card title="Versions">
      <Table name="Versions, oldest first" columns={canOperate ? [...COLUMNS, 'Action'] : COLUMNS}>
        {versions.map(({ code, firstRanAt, lastRanAt, succeeded, failed, medianMs, p95Ms }) => (
          <tr key={code}>
            <th scope="row">
              <code>{code}</code>
            </th>
            <td>{minuteOf(firstRanAt)}</td>
            <td>{minuteOf(lastRanAt)}</td>
            <td>{figure(succeeded)}</td>
            <td>{failed > 0 ? <Badge state="failed">{figure(failed)}</Badge> : 0}</td>
            <td>{medianMs !== undefined && duration(medianMs)}</td>
            <td>{p95Ms !== undefined && duration(p95Ms)}</td>
            {canOperate && (
              <td className="version">
                <ActionButton action={rerun(code)}>
                  <RotateCw /> Rerun its runs…
                </ActionButton>
              </td>
            )}
          </tr>
        ))}
      </Table>
    </Card>
  );
}
