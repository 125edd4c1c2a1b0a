import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Failures } from '../../../client/views/index.ts';
import { storePath } from './addresses.ts';
import { Card, Folded, Table } from './parts.tsx';
import { count, figure, minuteOf } from './words.ts';

/** The stores that are paused, or those that need action. Neither kind has failed. */
export function StoresOnHold(props: Failures['paused'] & { job: string; title: string }): ReactNode {
  const { job, title, count: total, stores } = props;
  if (total === 0) return null;
  const size =
    total > stores.length ? `the latest ${figure(stores.length)} of ${figure(total)}` : count(total, 'store');
  return (
    <Card title={title} aside={<span className="muted">{size}</span>}>
      <div className="short">
        <Table name={`${title}, the latest first`} columns={['Store', 'Since (UTC)', 'Why']}>
          {stores.map(({ storeId, label, since, until, reason = 'No reason was given' }) => (
            <tr key={storeId}>
              <th scope="row" className="id text">
                <Link href={storePath(job, storeId)} title={storeId}>
                  {label ?? storeId}
                </Link>
              </th>
              <td>
                {minuteOf(since)}
                {until && `, until ${minuteOf(until)}`}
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
