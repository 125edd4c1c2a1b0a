import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { RankedStore, Trends, VersionTrend } from '../../../client/views/index.ts';
import type { Place } from '../routes/jobs.ts';
import { jobPath, slotPath, storePath } from './addresses.ts';
import { Chart } from './chart.tsx';
import { Card, Loaded, Table } from './parts.tsx';
import { useRead } from './server-calls.ts';
import { Versions } from './versions.tsx';
import { count, duration, figure, minuteOf } from './words.ts';

/** How a job has fared, from its slots' summaries. */
export function TrendsPage({ place: { job } }: { place: Place }): ReactNode {
  const read = useRead<Trends>(`${jobPath(job)}/trends`);
  return (
    <>
      <title>{`Trends · ${job} · Daywheel`}</title>
      <h1>Trends of {job}</h1>
      <Loaded read={read} what="the trends">
        {(trends) =>
          trends.periods.length === 0 ? (
            <p className="card empty">No run has ended yet.</p>
          ) : (
            <Charts {...trends} />
          )
        }
      </Loaded>
    </>
  );
}

function Charts({ job, periods, versions, slots, slotMs, slowest, streaks }: Trends): ReactNode {
  const byPeriod = periods.map((period) => ({ ...period, name: period.period }));
  const bySlot = slots.map((slot) => ({ ...slot, name: minuteOf(slot.time).slice(5) }));
  const marks = arrivals(versions);
  const longest = Math.max(0, ...slots.map(({ ms = 0 }) => ms));
  const unfinished = periods.flatMap(({ unfinishedSlots }) => unfinishedSlots);
  const latest = unfinished.at(-1);
  return (
    <div className="charts">
      {latest && (
        <div className="note bad">
          <div>
            {count(unfinished.length, 'slot')} did not finish. The latest is{' '}
            <Link href={slotPath(job, latest)}>{minuteOf(latest)}</Link>.
          </div>
        </div>
      )}
      <Chart
        title="Outcomes by period"
        rows={byPeriod}
        series={[
          { name: 'Succeeded', key: 'succeeded', tone: 'good' },
          { name: 'Skipped', key: 'skipped', tone: 'quiet' },
          { name: 'Failed', key: 'failed', tone: 'bad' },
          ...(latest
            ? [{ name: 'In slots that did not finish', key: 'unjudged', tone: 'warn' } as const]
            : []),
        ]}
        format={figure}
        marks={marks}
      />
      <Chart
        title="Run time by period"
        rows={byPeriod}
        series={[
          { name: 'Median', key: 'medianMs', tone: 'busy', line: true },
          { name: '95th percentile', key: 'p95Ms', tone: 'warn', line: true },
        ]}
        format={duration}
        marks={marks}
      />
      <Chart
        title="Stores by slot"
        rows={bySlot}
        series={[{ name: 'Stores', key: 'stores', tone: 'busy' }]}
        format={figure}
      />
      <Chart
        title={`Time by slot: at most ${figure(Math.ceil((100 * longest) / slotMs))}% of a slot's ${duration(slotMs)}`}
        rows={bySlot}
        series={[{ name: 'Time', key: 'ms', tone: 'busy' }]}
        format={duration}
        limit={{ value: slotMs, label: "A slot's length" }}
      />
      <Ranking
        job={job}
        title="Slowest stores"
        column="Took"
        stores={slowest}
        format={duration}
        none="No store has succeeded lately."
      />
      <Ranking
        job={job}
        title="Longest streaks of failure"
        column="Failed in a row"
        stores={streaks}
        format={figure}
        none="No store is failing."
      />
      <Versions versions={versions} />
    </div>
  );
}

/** For each period, the versions that first ran during it. The oldest version changed nothing that the charts show. */
function arrivals(versions: readonly VersionTrend[]): Map<string, string> {
  const byPeriod = Map.groupBy(versions.slice(1), ({ arrivedIn }) => arrivedIn);
  return new Map(
    [...byPeriod].map(([period, some]) => [
      period,
      some.length > 2 ? `${some.length} versions` : some.map(({ code }) => code).join(', then '),
    ]),
  );
}

function Ranking(props: {
  job: string;
  title: string;
  column: string;
  stores: readonly RankedStore[];
  format: (value: number) => string;
  none: string;
}): ReactNode {
  const { job, title, column, stores, format, none } = props;
  return (
    <Card title={title}>
      {stores.length === 0 ? (
        <p className="empty">{none}</p>
      ) : (
        <Table name={`${title}, in order`} columns={['Store', column]}>
          {stores.map(({ storeId, label, value }) => (
            <tr key={storeId}>
              <th scope="row" className="id text">
                <Link href={storePath(job, storeId)}>{label ?? storeId}</Link>
              </th>
              <td>{format(value)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}
