import * as v from 'valibot';
import { nominalSpan, slotAt } from '../../workflows/schedule/index.ts';
import type { RunPeriod } from '../kinds/run-period.ts';
import type { StoreRecord } from '../store/record.ts';
import {
  checkpointSchema,
  errorSchema,
  INTERRUPTIONS,
  isUnfinished,
  latestUsage,
  windowSchema,
  type RoundUsage,
  type Run,
} from '../store/run.ts';
import { withRun } from '../store/transitions.ts';
import { checkItem, isUnexpired, optionalNumber } from '../table/check-item.ts';
import { PARTITIONS, type Key } from '../table/keys.ts';
import type { Item, Ledger } from '../table/table.ts';

/** Format 1 has an item for each run, whose sort key is the period's ID. */
const itemSchema = v.object({
  status: v.picklist(['running', 'waiting', 'succeeded', 'skipped', 'failed']),
  ttl: v.number(),
  success: v.optional(
    v.object({
      ...windowSchema.entries,
      at: v.number(),
      ms: v.number(),
      attempts: v.number(),
      code: v.string(),
      result: v.optional(v.string()),
      dropped: v.optional(v.string()),
    }),
  ),
  at: v.optional(v.number(), 0),

  child: v.optional(v.string()),
  code: v.optional(v.string()),
  why: v.optional(v.picklist(INTERRUPTIONS)),
  notBefore: optionalNumber,
  window: v.optional(windowSchema),
  checkpoint: v.optional(checkpointSchema),
  error: v.optional(errorSchema),
  reason: v.optional(v.string()),
});

/** Format 1 recorded a store that had left the source as skipped, and only this reason tells it from a `SkipStore`. */
const UNSELECTED_REASON = "No longer among the job's stores";

const CUT_OFF = { name: 'StoreCutOff', message: 'The last attempt ended without recording an outcome.' };

/** The key of the period's item. An owed period has none, since format 1 knew no such kind. */
export function format1Keys(storeId: string, period: RunPeriod): Key[] {
  return period.kind === 'owed' ? [] : [{ pk: PARTITIONS.stores + storeId, sk: period.id }];
}

export function readFormat1Items({ table }: Ledger, storeId: string): Promise<Item[]> {
  return table.range(PARTITIONS.stores + storeId, '0', ':');
}

/** Makes a record say what the store's format 1 items say. It is a pure function, so readers use it too. */
export function withFormat1Items(ledger: Ledger, record: StoreRecord, items: readonly Item[]): StoreRecord {
  const now = ledger.clock.now();
  const found = items
    .filter((item) => isUnexpired(item, now))
    .map((item) => ({ item, old: checkItem(itemSchema, item), period: nominalSpan(item.sk) }))
    .toSorted((a, b) => a.period.end - b.period.end);
  const runs = found.map(({ item, old, period }) => toRun(ledger, item, old, period));

  // Unsuccessful runs carried the end of the last window on, so that it outlived the item of that success.
  const reached = found.flatMap(({ old }) => old.success?.until ?? old.window?.since ?? []);
  let folded: StoreRecord = { ...record, windowEnd: reached.length > 0 ? Math.max(...reached) : undefined };
  for (const run of runs) {
    const time = run.status === 'succeeded' ? run.window.until : run.period.start;
    folded = withRun(folded, run, isUnfinished(run) ? run.slot : slotAt(time, ledger.settings));
  }

  const [oldest] = found;
  // The items' own retention says how far back they can be trusted, even if the job's has been raised since.
  const trustedFrom =
    oldest && Math.min(oldest.period.start, now - (oldest.old.ttl * 1000 - oldest.period.end));
  return { ...folded, forgottenBefore: trustedFrom ?? 0, stored: { runs } };
}

function toRun(
  { settings }: Ledger,
  item: Item,
  old: v.InferOutput<typeof itemSchema>,
  period: RunPeriod,
): Run {
  const { status, success, at, window, checkpoint, error, reason = '' } = old;
  const rounds = roundsOf(item, at);
  const isUnselected = status === 'skipped' && reason === UNSELECTED_REASON;
  // A forced run left the old success in the item. That success stands unless the forced run began its work.
  const gaveWay = status === 'waiting' && old.why === 'busy' && !window;
  if (success && (status === 'succeeded' || status === 'skipped' || gaveWay)) {
    const { since, until, ms, attempts, code, result: json, dropped } = success;
    const result = json === undefined ? (dropped === undefined ? undefined : { dropped }) : { json };
    const common = { period, at: success.at, codes: [code] };
    return { ...common, status: 'succeeded', window: { since, until }, ms, attempts, result };
  }
  const common = { period, at, codes: old.code === undefined ? [] : [old.code] };
  if (status === 'skipped' && !isUnselected) {
    return { ...common, status, reason, attempts: latestUsage({ rounds })?.attempts ?? 0 };
  }
  const every = period.end - period.start;
  const cadence = every === settings.every ? settings : { every, buckets: 1 };
  const open = {
    ...common,
    slot: slotAt(window?.until ?? checkpoint?.until ?? period.start, cadence),
    rounds,
    window,
    checkpoint,
    child: old.child?.split(':').at(-1),
    replaces: success && { since: success.since, until: success.until, at: success.at },
  };
  if (isUnselected) return { ...open, status: 'unselected' };
  // An item that was tried again after a failure says `waiting`, and only its round says that it failed.
  const hasFailed = status === 'failed' || Object.values(rounds).some(({ failed }) => failed);
  if (hasFailed) return { ...open, status: 'failed', error: error ?? CUT_OFF };
  if (status === 'running') return { ...open, status: 'waiting', why: 'died', error: error ?? CUT_OFF };
  return { ...open, status: 'waiting', why: old.why, notBefore: old.notBefore, error };
}

/** A round was two attributes: `round:<key>`, and `tries:<key>` with a set of its attempts' tokens. */
function roundsOf(item: Item, at: number): Record<string, RoundUsage> {
  const keys = Object.keys(item).flatMap((name) => /^(?:round|tries):(.+)/.exec(name)?.[1] ?? []);
  return Object.fromEntries(
    keys.map((key) => {
      const attempts = (item[`tries:${key}`] as Set<string> | undefined)?.size ?? 0;
      return [key, { ms: 0, at, ...(item[`round:${key}`] as Partial<RoundUsage> | undefined), attempts }];
    }),
  );
}
