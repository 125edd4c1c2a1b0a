import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import { readSlotRecords } from '../../ledger/slots/index.ts';
import {
  isKnown,
  lookUpRecords,
  readRecord,
  storesLabelled,
  storesNeedingAttention,
} from '../../ledger/store/index.ts';
import { storesOnLinesWith, type NamedStore, type RosterText } from '../../tasks/for-client.ts';
import { inBatches, toArray } from '../../workflows/collections.ts';
import { DAY, slotLength, slotStart } from '../../workflows/schedule/index.ts';
import { spellingsOf } from '../../workflows/sources/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { checkStoreId } from '../errors.ts';
import { storesRunByName } from './named-runs.ts';

/** A store that a search has found. */
export interface FoundStore {
  readonly job: string;
  readonly storeId: string;
  readonly label?: string | undefined;
  /** The text is its whole ID or label. */
  readonly exact: boolean;
}

const MAX_FOUND = 2000;
const MAX_TROUBLED = 1000;
const ROSTERS_AT_ONCE = 16;
/** A store with a schedule of its own may be on a roster only once a month. */
const LONGEST_PERIOD = 32 * DAY;
/** Older rosters are read only until they have had this many lines in all. */
const MAX_LINES = 2_000_000;

const NAMES = new Intl.Collator('en', { numeric: true });

/** Puts exact matches first, and the rest in the order of their names. */
export function byName(a: FoundStore, b: FoundStore): number {
  return (
    Number(b.exact) - Number(a.exact) ||
    NAMES.compare(a.label ?? a.storeId, b.label ?? b.storeId) ||
    NAMES.compare(a.storeId, b.storeId) ||
    NAMES.compare(a.job, b.job)
  );
}

/** Finds stores by any part of their ID or label. The rosters hold both and never change, so it keeps those that it has read. */
export class StoreSearch {
  private readonly rosters = new LRUCache<string, RosterText>({
    maxSize: 200_000_000,
    sizeCalculation: ({ text, folded }) => text.length + folded.length + 1,
  });

  /** When there are `more` than it gives, it gives the same ones each time. */
  async search(job: DeployedJob, typed: string): Promise<{ stores: FoundStore[]; more: boolean }> {
    const [exact, others, keys] = await Promise.all([
      findExact(job, typed),
      storesOffRosters(job),
      latestRosters(job),
    ]);
    const found = new Map<string, FoundStore>();
    for (const { id, label } of exact) found.set(id, { job: job.name, storeId: id, label, exact: true });
    const text = fold(typed.trim());
    const take = (stores: Iterable<NamedStore>): void => {
      for (const { id: storeId, label } of stores) {
        if (found.size > MAX_FOUND) return;
        if (found.has(storeId) || !fold(`${storeId}\n${label ?? ''}`).includes(text)) continue;
        found.set(storeId, { job: job.name, storeId, label, exact: false });
      }
    };
    take(others);
    for (const some of inBatches(keys, ROSTERS_AT_ONCE)) {
      if (found.size > MAX_FOUND) break;
      const rosters = await pMap(some, (key) => this.read(job, key));
      for (const roster of rosters) take(storesOnLinesWith(roster, JSON.stringify(text).slice(1, -1)));
    }
    return { stores: [...found.values()].slice(0, MAX_FOUND), more: found.size > MAX_FOUND };
  }

  private async read({ name, files }: DeployedJob, key: string): Promise<RosterText> {
    const known = this.rosters.get(`${name} ${key}`);
    if (known) return known;
    const text = (await files.get(key)).toString();
    const roster = { text, folded: fold(text) };
    this.rosters.set(`${name} ${key}`, roster);
    return roster;
  }
}

/** Letters that Unicode does not take apart, and what people type for them. */
const PLAIN: Readonly<Record<string, string>> = { ı: 'i', ς: 'σ', ß: 'ss', ø: 'o', ł: 'l', đ: 'd', æ: 'ae' };
const ACCENTED = new RegExp(`[\\u0300-\\u036f]|${Object.keys(PLAIN).join('|')}`, 'g');

/** Leaves out letter case and accents, so that "istanbul hali" finds "İstanbul Halı". */
function fold(text: string): string {
  return text
    .normalize('NFD')
    .toLowerCase()
    .replaceAll(ACCENTED, (letter) => PLAIN[letter] ?? '');
}

/** The stores that may be on no roster: those that need attention, and those that were last run by name. */
async function storesOffRosters(job: DeployedJob): Promise<NamedStore[]> {
  const [troubled, named] = await Promise.all([
    storesNeedingAttention(job, job.clock.now() - job.settings.retention, MAX_TROUBLED),
    storesRunByName(job),
  ]);
  const stores = [...new Set([...named, ...troubled.slice(0, MAX_TROUBLED)])].map((id) => ({ id }));
  const visit = ({ id }: NamedStore, { label }: Pick<NamedStore, 'label'>): NamedStore => ({ id, label });
  return toArray(lookUpRecords(job, stores, { trustStale: () => true, visit }));
}

async function findExact(job: DeployedJob, typed: string): Promise<NamedStore[]> {
  const records = await Promise.all(spellingsOf(checkStoreId(typed)).map((id) => readRecord(job, id)));
  const known = [...records.filter(isKnown), ...(await storesLabelled(job, typed))];
  return known.map(({ storeId: id, label }) => ({ id, label }));
}

/** The keys of the rosters that between them hold every store, the newest first. */
async function latestRosters(job: DeployedJob): Promise<string[]> {
  const { settings, clock } = job;
  const now = clock.now();
  const periodStart = now - settings.every - slotLength(settings);
  let records = await readSlotRecords(job, periodStart, now + 1);
  if (records.length < settings.buckets || records.some(({ scheduled }) => scheduled)) {
    records = await readSlotRecords(job, now - LONGEST_PERIOD, now + 1);
  }
  let lines = 0;
  return records
    .reverse()
    .flatMap(({ slot, rosterKey, stores = 0 }) =>
      rosterKey && stores > 0 && ((lines += stores) <= MAX_LINES || slotStart(slot) >= periodStart)
        ? rosterKey
        : [],
    );
}
