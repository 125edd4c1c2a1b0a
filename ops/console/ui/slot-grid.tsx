import { memo, useState, type KeyboardEvent, type MouseEvent, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { DAY, formatTime, HOUR, slotLength, type Cadence } from '../../../workflows/schedule/slots.ts';
import type { JobStatus, PeriodStatus, SlotStatus } from '../../../client/views/index.ts';
import { slotPath, withQuery } from './addresses.ts';
import { Badge, markOf, MARKS } from './marks.tsx';
import { mount } from './mount.ts';
import { count, figure, minuteOf } from './words.ts';

const STATES = ['red', 'expired', 'missed', 'waiting', 'running', 'paused', 'mended', 'green'] as const;
const MAX_COLUMNS = 60;

/** Cells of a grid this narrow have room for words. */
const WORDY_COLUMNS = 6;

/** And these for a number. */
const ROOMY_COLUMNS = 24;

/**
 * How many slots are in each state. As the grid's legend it names the usual states with none too, except that
 * "0 running" would mislead while stores run outside any slot, as in a rerun.
 */
export function Tally({
  status,
  asLegend,
}: {
  status: Omit<JobStatus, 'periods'>;
  asLegend?: boolean;
}): ReactNode {
  const { greenBut } = status;
  const counts = {
    ...status.counts,
    ...greenBut,
    green: status.counts.green - greenBut.expired - greenBut.waiting,
  };
  return (
    <span className="tally">
      {STATES.filter(
        (state) => counts[state] > 0 || (asLegend && !(state in greenBut) && state !== 'running'),
      ).map((state) => (
        <Badge key={state} state={state}>
          {figure(counts[state])} {MARKS[state].label.toLowerCase()}
        </Badge>
      ))}
    </span>
  );
}

/** Says so when the schedule is not running stores. */
export function ScheduleBadge({ pausedAt, enabled }: Pick<JobStatus, 'pausedAt' | 'enabled'>): ReactNode {
  if (pausedAt) return <Badge state="paused">Paused since {minuteOf(pausedAt)} UTC</Badge>;
  return !enabled && <Badge state="paused">Schedule disabled</Badge>;
}

/** Periods by buckets, newest first. It is one stop for Tab, and the arrow keys move inside it. */
export function SlotGrid({ status }: { status: JobStatus }): ReactNode {
  const [, navigate] = useLocation();
  const [focused, setFocused] = useState<string>();
  const periods = status.periods.toReversed();
  const slots = periods.flatMap((period) => period.slots.toReversed());
  const stop =
    slots.find(({ time }) => time === focused) ?? slots.find(({ state }) => state === 'red') ?? slots[0];
  // One table for each cadence that the job has had, since their columns differ.
  const cadences = Map.groupBy(periods, ({ every, buckets }) => `${every}/${buckets}`);

  // One handler for all cells: a router's link for each of thousands would make the grid slow.
  const follow = (event: MouseEvent): void => {
    const href = (event.target as Element).closest('a')?.getAttribute('href');
    if (!href || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(href.slice(mount.basePath.length));
  };
  return (
    <div
      className="scroll grids"
      onClick={follow}
      onKeyDown={moveFocus}
      onFocus={(event) => setFocused(event.target.dataset.time)}
    >
      {[...cadences].map(([key, rows]) => (
        <table key={key} className={styleOf(rows[0]!)} aria-label="Slots by period and bucket">
          <Head {...rows[0]!} />
          {rows.map((period) => (
            <Period
              key={period.period}
              job={status.job}
              period={period}
              current={period.buckets === status.buckets}
              stop={period.slots.some(({ time }) => time === stop?.time) ? stop?.time : undefined}
            />
          ))}
        </table>
      ))}
    </div>
  );
}

/** A period with too many buckets for one line gets a line for each hour, or for each day. */
function columnsOf(cadence: Cadence): number {
  if (cadence.buckets <= MAX_COLUMNS) return cadence.buckets;
  const length = slotLength(cadence);
  const perLine = [DAY, 12 * HOUR, 6 * HOUR, 4 * HOUR, 2 * HOUR, HOUR].map((span) => span / length);
  return perLine.find((columns) => columns <= MAX_COLUMNS && cadence.buckets % columns === 0) ?? MAX_COLUMNS;
}

/** Whether each line starts at midnight, so that a date alone names it. */
function linesAreDays(cadence: Cadence): boolean {
  return (columnsOf(cadence) * slotLength(cadence)) % DAY === 0;
}

function styleOf(cadence: Cadence): string {
  const columns = columnsOf(cadence);
  const size = columns <= WORDY_COLUMNS ? 'wordy' : columns > ROOMY_COLUMNS ? 'dense' : '';
  return `grid ${size} ${linesAreDays(cadence) ? '' : 'timed'}`;
}

function Head(period: PeriodStatus): ReactNode {
  const columns = columnsOf(period);
  const length = slotLength(period);
  const line = columns * length;
  const step =
    [1, 2, 3, 4, 5, 6].find((size) => columns % size === 0 && columns / size <= (length % HOUR ? 12 : 24)) ??
    1;
  const label = (offset: number): string => {
    const time = minuteOf(offset).slice(11);
    if (line > DAY) {
      return `day ${Math.floor(offset / DAY) + 1}${length < DAY ? ` ${time.slice(0, 2)}h` : ''}`;
    }
    if (line === DAY) return length % HOUR || columns <= 12 ? time : time.slice(0, 2);
    return line === HOUR ? time.slice(2) : `+${time}`;
  };
  return (
    <thead>
      <tr>
        <th scope="col">UTC</th>
        {Array.from({ length: columns / step }, (_, index) => (
          <th key={index} scope="col" colSpan={step}>
            {label(index * step * length)}
          </th>
        ))}
      </tr>
    </thead>
  );
}

const Period = memo(function Period(props: {
  job: string;
  period: PeriodStatus;
  current: boolean;
  /** The time of the cell that Tab stops at, if it is in this period. */
  stop: string | undefined;
}): ReactNode {
  const { job, period, current, stop } = props;
  const columns = columnsOf(period);
  const byLine = Map.groupBy(period.slots, ({ bucket }) => Math.floor(bucket / columns));
  // Lines before a period's first slot and after its last would only push the slots out of sight.
  const [first = 0, last = first] = [period.slots[0], period.slots.at(-1)].map(
    (slot) => slot && Math.floor(slot.bucket / columns),
  );
  return (
    <tbody>
      {Array.from({ length: last - first + 1 }, (_, index) => last - index).map((line) => {
        const start = formatTime(Date.parse(period.start) + line * columns * slotLength(period));
        const slots = new Map(byLine.get(line)?.map((slot) => [slot.bucket % columns, slot]));
        return (
          <tr key={line}>
            <th scope="row">{linesAreDays(period) ? start.slice(0, 10) : minuteOf(start)}</th>
            {Array.from({ length: columns }, (_, column) => {
              const slot = slots.get(column);
              if (!slot) return <td key={column} />;
              const href = withQuery(slotPath(job, slot.time), {
                buckets: current ? undefined : period.buckets,
              });
              return (
                <Cell key={column} slot={slot} href={href} columns={columns} isStop={slot.time === stop} />
              );
            })}
          </tr>
        );
      })}
    </tbody>
  );
});

const Cell = memo(function Cell(props: {
  slot: SlotStatus;
  href: string;
  columns: number;
  isStop: boolean;
}): ReactNode {
  const { slot, href, columns, isStop } = props;
  const { time, state, failed, expired, awaitingLeader, succeeded, error } = slot;
  const mark = markOf(slot);
  const { label, tone, Icon } = MARKS[mark];
  const stores = state === 'green' ? expired || awaitingLeader || (succeeded ?? slot.stores) : slot.stores;
  const detail = failed
    ? count(failed, 'store')
    : (error?.name ?? (stores !== undefined && count(stores, 'store')));
  const words = detail ? `${label}: ${detail}` : label;
  const title = `${minuteOf(time)} ${words}`;
  return (
    <td>
      <a
        href={mount.basePath + href}
        className={tone}
        title={title}
        aria-label={title}
        data-time={time}
        tabIndex={isStop ? 0 : -1}
      >
        {/* Thousands of icons are slow to draw, and nearly all of them would be this one. */}
        {mark === 'green' && columns > ROOMY_COLUMNS ? '✓' : <Icon strokeWidth={3} />}
        {columns <= WORDY_COLUMNS
          ? words
          : columns <= ROOMY_COLUMNS && !!failed && (failed < 100 ? failed : '99+')}
      </a>
    </td>
  );
});

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const from = (event.target as Element).closest('td');
  const row = from?.closest('tr');
  if (!from || !row || event.altKey || event.metaKey) return;
  const linksOf = (line: Element): HTMLAnchorElement[] => [...line.querySelectorAll('a')];
  const rows = [...event.currentTarget.querySelectorAll('tr:has(a)')];
  const links = linksOf(row);
  const at = links.indexOf(event.target as HTMLAnchorElement);
  const distance = (link: Element): number => Math.abs(link.closest('td')!.offsetLeft - from.offsetLeft);
  const nearestIn = (line: Element | undefined): HTMLElement | undefined =>
    line && linksOf(line).sort((a, b) => distance(a) - distance(b))[0];
  const moves: Record<string, () => HTMLElement | undefined> = {
    ArrowLeft: () => links[at - 1],
    ArrowRight: () => links[at + 1],
    ArrowUp: () => nearestIn(rows[rows.indexOf(row) - 1]),
    ArrowDown: () => nearestIn(rows[rows.indexOf(row) + 1]),
    Home: () => links[0],
    End: () => links.at(-1),
  };
  const move = moves[event.key];
  if (!move) return;
  event.preventDefault();
  move()?.focus();
}
