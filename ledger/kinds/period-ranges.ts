import { nominalSpan, periodIdAt, periodOrdinal } from '../../workflows/schedule/index.ts';
import type { Run } from '../store/run.ts';

type Status = Run['status'];

/** Consecutive periods of one series that have the same status. `to` is one past the last. */
interface Range {
  readonly from: number;
  readonly to: number;
  readonly status: Status;
}

const LETTERS: Record<Status, string> = {
  succeeded: 'S',
  skipped: 'K',
  expired: 'X',
  waiting: 'W',
  failed: 'F',
  unselected: 'U',
};

const STATUSES = new Map(Object.entries(LETTERS).map(([status, letter]) => [letter, status as Status]));

/** Stands for periods that have no run, and for all those before the series' first run. */
const GAP = '-';

/** Each series is its name, `=`, and counts that each end in a letter: `P1D=20820-30S1F4S`. */
export const RANGES_TEXT: RegExp = /^([^ =]+=(-?\d+[-SKXWFU])+( |$))*$/;

/** The status of each of a store's periods, as ranges. Years of healthy runs take a few bytes. It never changes in place. */
export class PeriodRanges {
  private constructor(private readonly series: ReadonlyMap<string, readonly Range[]>) {}

  static readonly EMPTY: PeriodRanges = new PeriodRanges(new Map());

  static fromText(text: string): PeriodRanges {
    const series = new Map<string, Range[]>();
    for (const [, name = '', counts = ''] of text.matchAll(/([^ =]+)=(\S+)/g)) {
      const ranges: Range[] = [];
      let from = 0;
      for (const [, count, letter = ''] of counts.matchAll(/(-?\d+)(\D)/g)) {
        const status = STATUSES.get(letter);
        const to = from + Number(count);
        if (status) ranges.push({ from, to, status });
        from = to;
      }
      series.set(name, ranges);
    }
    return new PeriodRanges(series);
  }

  toText(): string {
    const write = ({ from, to, status }: Range, index: number, all: readonly Range[]): string => {
      const gap = from - (all[index - 1]?.to ?? 0);
      return `${gap === 0 ? '' : gap + GAP}${to - from}${LETTERS[status]}`;
    };
    return [...this.series].map(([name, ranges]) => `${name}=${ranges.map(write).join('')}`).join(' ');
  }

  statusOf(periodId: string): Status | undefined {
    const { series, index } = periodOrdinal(periodId);
    return this.series.get(series)?.find(({ from, to }) => from <= index && index < to)?.status;
  }

  /** The IDs of the periods that have one of these statuses. */
  periodsThatAre(...statuses: Status[]): string[] {
    return [...this.series].flatMap(([name, ranges]) =>
      ranges
        .filter(({ status }) => statuses.includes(status))
        .flatMap(({ from, to }) => Array.from({ length: to - from }, (_, n) => periodIdAt(name, from + n))),
    );
  }

  with(periodId: string, status: Status): PeriodRanges {
    const { series, index } = periodOrdinal(periodId);
    const ranges = this.series.get(series) ?? [];
    const pieces = [
      ...ranges.map((range) => ({ ...range, to: Math.min(range.to, index) })),
      { from: index, to: index + 1, status },
      ...ranges.map((range) => ({ ...range, from: Math.max(range.from, index + 1) })),
    ];
    const joined: Range[] = [];
    for (const piece of pieces.filter(({ from, to }) => from < to)) {
      const last = joined.at(-1);
      if (last?.to === piece.from && last.status === piece.status) {
        joined[joined.length - 1] = { ...last, to: piece.to };
      } else joined.push(piece);
    }
    return new PeriodRanges(new Map(this.series).set(series, joined));
  }

  /** Drops the periods that ended by `time`. A range of successes that reaches past it stays whole, since that costs nothing. */
  endingAfter(time: number): PeriodRanges {
    const series = new Map<string, Range[]>();
    for (const [name, ranges] of this.series) {
      const isOld = (index: number): boolean => nominalSpan(periodIdAt(name, index)).end <= time;
      const firstKept = ranges.findIndex(({ to }) => !isOld(to - 1));
      if (firstKept === -1) continue;
      const [first, ...rest] = ranges.slice(firstKept) as [Range, ...Range[]];
      let { from } = first;
      while (first.status !== 'succeeded' && isOld(from)) from++;
      series.set(name, [{ ...first, from }, ...rest]);
    }
    return new PeriodRanges(series);
  }
}
