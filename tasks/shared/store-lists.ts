import type { RunPeriod, StoreInRound } from '../../ledger/store/for-tasks.ts';
import { remember } from '../../workflows/collections.ts';
import { scheduleFromText, scheduleToText, type Schedule } from '../../workflows/schedule/index.ts';
import type { StoreEntry } from '../../workflows/sources/index.ts';
import { readLines, writeLines, type Files } from './files.ts';

/** A store on a roster. It has a `period` only when that differs from the slot's own. */
export interface RosterStore
  extends Readonly<StoreEntry>, Pick<StoreInRound, 'period' | 'named' | 'refusal' | 'owedUntil'> {}

/** A store with nothing but an ID is that ID alone, as in format 1. A schedule is in its short form. */
type Line = string | (Omit<RosterStore, 'schedule'> & { readonly schedule?: string });

/** Writes a list of stores, one a line. */
export function writeStores(files: Files, key: string, stores: Iterable<RosterStore>): Promise<void> {
  const texts = new Map<Schedule, string>();
  function* lines(): Generator<Line> {
    for (const store of stores) {
      const { id, schedule, ...rest } = store;
      const text = schedule && remember(texts, schedule, () => scheduleToText(schedule));
      const isPlain = !text && Object.values(rest).every((value) => value === undefined);
      yield isPlain ? id : { id, ...rest, schedule: text };
    }
  }
  return writeLines(files, key, lines());
}

/** Reads what `writeStores` wrote, a store at a time. Stores with equal schedules or periods share one object. */
export async function readStores<Store extends RosterStore = RosterStore>(
  files: Files,
  key: string | undefined,
): Promise<Iterable<Store>> {
  const lines = await readLines<Line>(files, key);
  const schedules = new Map<string, Schedule>();
  const periods = new Map<string, RunPeriod>();
  const toStore = (line: Exclude<Line, string>): object => {
    const { schedule, period } = line;
    return Object.assign(
      line,
      schedule && { schedule: remember(schedules, schedule, () => scheduleFromText(schedule)) },
      period && { period: remember(periods, JSON.stringify(period), () => period) },
    );
  };
  return {
    *[Symbol.iterator](): Iterator<Store> {
      for (const line of lines) yield (typeof line === 'string' ? { id: line } : toStore(line)) as Store;
    },
  };
}

export type NamedStore = Pick<RosterStore, 'id' | 'label'>;

/** A roster's text, and the same lines as a search compares them. */
export interface RosterText {
  readonly text: string;
  readonly folded: string;
}

/** The stores on those lines of a roster whose folded form holds this text. Parsing every line would be slow. */
export function* storesOnLinesWith({ text, folded }: RosterText, wanted: string): Generator<NamedStore> {
  if (!folded.includes(wanted)) return;
  const lines = text.split('\n');
  for (const [index, line] of folded.split('\n').entries()) {
    if (line === '' || !line.includes(wanted)) continue;
    const store = JSON.parse(lines[index]!) as string | NamedStore;
    yield typeof store === 'string' ? { id: store } : store;
  }
}
