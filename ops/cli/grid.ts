import { DAY, HOUR, MINUTE } from '../../workflows/schedule/index.ts';
import type { JobStatus, PeriodStatus, SlotState } from '../../client/views/index.ts';
import type { Style } from './terminal.ts';
import { counted, number } from './text.ts';

/** Each state has a mark of its own, so colour is never needed. A cell of several slots shows the first of these. */
const MARKS: Readonly<Record<SlotState, readonly [string, Style]>> = {
  red: ['X', 'redBright'],
  missed: ['?', 'yellowBright'],
  running: ['>', 'cyan'],
  paused: ['=', 'magenta'],
  mended: ['+', 'green'],
  green: ['.', 'green'],
};

const STATES = Object.keys(MARKS) as SlotState[];

/** Left for the counts at the end of each row. */
const TALLY_WIDTH = 20;

const LABEL_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 240, 360, 720, 1440].map(
  (minutes) => minutes * MINUTE,
);
const WEEKDAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];

type Paint = (style: Style, text: string) => string;

/** Draws a row for each period and a cell for each bucket, folding buckets together where they would not fit. */
export function drawGrid(status: JobStatus, columns: number, paint: Paint): string[] {
  const { periods, buckets, every, counts } = status;
  const labelWidth = Math.max(...periods.map((row) => rowLabel(row).length), 3) + 2;
  const room = Math.max(24, columns - labelWidth - TALLY_WIDTH);
  let fold = 1;
  while (buckets % fold !== 0 || buckets / fold > room) fold++;
  const cells = buckets / fold;
  const width = Math.min(3, Math.floor(room / cells));

  const rows = periods.map((row) => {
    const marks = cellStates(row, cells).map(
      (state) => (state ? markOf(state, paint) : ' ') + ' '.repeat(width - 1),
    );
    return `${rowLabel(row).padEnd(labelWidth)}${marks.join('')} ${rowTally(row, status)}`.trimEnd();
  });
  const legend = STATES.toReversed().map(
    (state) => `${markOf(state, paint)} ${number(counts[state])} ${state}`,
  );
  return [
    paint('dim', 'UTC'.padEnd(labelWidth) + ruler(every, cells, width)),
    ...rows,
    '',
    legend.join('   ') + (fold > 1 ? `   (a mark is the worst of ${fold} slots)` : ''),
  ];
}

function markOf(state: SlotState, paint: Paint): string {
  const [mark, style] = MARKS[state];
  return paint(style, mark);
}

function rowLabel({ start, every }: PeriodStatus): string {
  return every % DAY === 0 ? start.slice(0, 10) : `${start.slice(0, 10)} ${start.slice(11, 16)}`;
}

/** By share of the period, so that a row from before a change of cadence lines up with the others. */
function cellStates({ slots, buckets }: PeriodStatus, cells: number): (SlotState | undefined)[] {
  const states = Array.from<SlotState | undefined>({ length: cells });
  for (const { bucket, state } of slots) {
    for (let cell = Math.floor((bucket * cells) / buckets); cell < ((bucket + 1) * cells) / buckets; cell++) {
      const shown = states[cell];
      if (!shown || STATES.indexOf(state) < STATES.indexOf(shown)) states[cell] = state;
    }
  }
  return states;
}

function rowTally({ slots, buckets }: PeriodStatus, current: JobStatus): string {
  const sum = (name: 'stores' | 'failed' | 'expired' | 'awaitingLeader'): number =>
    slots.reduce((total, slot) => total + (slot[name] ?? 0), 0);
  const size = slots.length > 0 ? counted(sum('stores'), 'store') : '';
  const cadence = buckets === current.buckets ? '' : ` in ${counted(buckets, 'bucket')}`;
  const troubles = { failed: sum('failed'), expired: sum('expired'), waiting: sum('awaitingLeader') };
  const [word, count = 0] = Object.entries(troubles).find(([, stores]) => stores > 0) ?? [];
  return (word ? `${number(count)} of ${number(sum('stores'))} ${word}` : size) + cadence;
}

function ruler(every: number, cells: number, width: number): string {
  const cell = every / cells;
  const labelled = (step: number): string[] =>
    Array.from({ length: Math.ceil(every / step) }, (_, index) => offsetLabel(index * step, step, every));
  const fits = (step: number): boolean =>
    step % cell === 0 && labelled(step).every((label) => label.length < (step / cell) * width);
  const step = LABEL_STEPS.filter((length) => every < 7 * DAY || length === DAY).find(fits) ?? every;
  return labelled(step)
    .map((label) => label.padEnd((step / cell) * width))
    .join('')
    .trimEnd();
}

function offsetLabel(offset: number, step: number, every: number): string {
  const clock = new Date(offset).toISOString().slice(11, 16);
  if (every === HOUR) return clock.slice(2);
  if (every === DAY) return step % HOUR === 0 ? clock.slice(0, 2) : clock;
  if (every === 7 * DAY) return WEEKDAYS[offset / DAY] ?? '';
  return step % HOUR === 0 ? `+${offset / HOUR}h` : `+${offset / MINUTE}m`;
}
