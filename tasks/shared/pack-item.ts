import type { RunPeriod } from '../../ledger/store/index.ts';
import { scheduleFromText, scheduleToText } from '../../workflows/schedule/index.ts';
import type { RosterStore } from './store-lists.ts';

/** What the stores of a pack have in common, more often than not. */
interface Timing {
  readonly period?: RunPeriod | undefined;
  readonly owedUntil?: number | undefined;
  readonly schedule?: string | undefined;
}

/** One item of the Map. The IDs stand apart, so that they are easy to read in the AWS console. */
export interface PackItem {
  readonly storeIds: readonly string[];
  /** The lists that say nothing are left out. */
  readonly details: {
    readonly labels?: readonly (string | null)[];
    readonly timings?: readonly Timing[];
    /** For each store, its place in `timings`. */
    readonly timingOf?: readonly number[];
  };
}

/** Half of a child's 256 KiB, which must also hold the round and any error. */
const MAX_ITEM_BYTES = 128 * 1024;

/** A pack as the JSON of one item, or of several if it is too large for a state's payload. */
export function toPackItems(stores: readonly RosterStore[]): string[] {
  const places = new Map<string, number>();
  const timingOf = stores.map(({ period, owedUntil, schedule }) => {
    const json = JSON.stringify({
      period,
      owedUntil,
      schedule: schedule && scheduleToText(schedule),
    } satisfies Timing);
    if (!places.has(json)) places.set(json, places.size);
    return places.get(json)!;
  });
  const details: PackItem['details'] = {
    ...(stores.some(({ label }) => label) && { labels: stores.map(({ label }) => label ?? null) }),
    ...(stores.some(({ period, schedule }) => period ?? schedule) && {
      timings: [...places.keys()].map((json) => JSON.parse(json) as Timing),
      timingOf,
    }),
  };
  const json = JSON.stringify({ storeIds: stores.map(({ id }) => id), details } satisfies PackItem);
  const parts = Math.ceil(Buffer.byteLength(json) / MAX_ITEM_BYTES);
  if (parts === 1) return [json];
  // Dealt in turn, so that each part still starts with its slowest stores.
  return Array.from({ length: Math.min(parts, stores.length) }, (_, part) =>
    toPackItems(stores.filter((_store, index) => index % parts === part)),
  ).flat();
}

export function storesOfPack({ storeIds, details }: PackItem): RosterStore[] {
  const timings = details.timings?.map(({ schedule, ...rest }) => ({
    ...rest,
    schedule: schedule === undefined ? undefined : scheduleFromText(schedule),
  }));
  return storeIds.map((id, index) => ({
    id,
    label: details.labels?.[index] ?? undefined,
    ...timings?.[details.timingOf?.[index] ?? 0],
  }));
}
