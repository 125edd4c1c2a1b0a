import { sum } from '../../workflows/collections.ts';
import type { Settings } from '../../workflows/job/index.ts';

/** Up to this many stores each get a child execution, and so a row of their own in the AWS console. */
const MAX_UNPACKED = 100;

/** For each of a task's parallel lanes, while nobody knows how long the stores take. */
const UNTIMED_STORES_PER_LANE = 100;

export const MAX_STORES_PER_TASK = 3000;

/** The share of `timeout` that a pack is planned to fill. What a task has no time for is handed back. */
const FILL = 0.7;

/** About what the ledger adds to each store, in milliseconds. */
const OVERHEAD = 20;

/** From here on, the lanes that idle at the end of each pack cost more time than uneven packs do. */
const MANY_LANES = 4;

/** Of a task's share of the untimed stores. Smaller packs would be billed like any other, and save next to no time. */
const SMALLEST_SHARE = 1 / 32;

/** The share of timed work that is kept back, to even out the tasks whose stores took more or less than last time. */
const TAIL_SHARE = 0.05;

/** The tail's packs for each task. With only one each, the first would be too big, and end last. */
const TAIL_PACKS = 1.3;

/** A pack that is planned to take fewer milliseconds than this saves no time. */
const SHORTEST_PACK = 1000;

type PackingSettings = Pick<Settings, 'concurrency' | 'parallelism' | 'storesPerTask' | 'timeout'>;

/**
 * Splits stores into packs of like work, going by how long each took last time. Every child execution is billed, so
 * the packs are as few as keeps the tasks busy. A slow store that starts last keeps the whole bucket waiting, so each
 * pack starts with its slowest, and the small packs at the end get the quickest stores.
 * @param lastMs Undefined for a store with no success. It is new or has fallen behind, so it goes first.
 */
export function pack<Store>(
  stores: readonly Store[],
  lastMs: (store: Store) => number | undefined,
  settings: PackingSettings,
): Store[][] {
  const { storesPerTask = stores.length <= MAX_UNPACKED ? 1 : undefined } = settings;
  const ranked = stores.toSorted((a, b) => (lastMs(b) ?? Number.MAX_VALUE) - (lastMs(a) ?? Number.MAX_VALUE));
  if (storesPerTask !== undefined) return deal(ranked, Math.ceil(ranked.length / storesPerTask));

  const known = ranked.flatMap((store) => lastMs(store) ?? []);
  if (known.length <= ranked.length / 2) return packByCount(ranked, settings);
  const mean = sum(known) / known.length;
  return packByTime(ranked, (store) => Math.round(lastMs(store) ?? mean) + OVERHEAD, settings);
}

/** The sizes of a pass's packs, if every store took this long last time, or none has been timed. */
export function packSizes(stores: number, settings: PackingSettings, ms?: number): number[] {
  return pack(Array.from({ length: stores }), () => ms, settings).map(({ length }) => length);
}

/** With few lanes the packs halve towards the end, so that all tasks finish at about the same time. */
function packByCount<Store>(ranked: Store[], { concurrency, parallelism }: PackingSettings): Store[][] {
  const largest = Math.min(UNTIMED_STORES_PER_LANE * parallelism, MAX_STORES_PER_TASK);
  const smallest = Math.max((ranked.length / concurrency) * SMALLEST_SHARE, parallelism);
  const packs: Store[][] = [];
  while (ranked.length > 0) {
    const left = ranked.length / concurrency;
    const even = left / Math.ceil(left / largest);
    const halved = Math.min(largest, left < 1.5 * smallest ? left : Math.max(smallest, left / 2));
    const size = Math.ceil(parallelism >= MANY_LANES ? Math.max(even, parallelism) : halved);
    const wave = ranked.splice(0, size * concurrency);
    packs.push(...deal(wave, Math.ceil(wave.length / size)));
  }
  return packs;
}

/** Waves of one pack for each task, and then a tail of ever smaller packs, whose largest goes to the task that is free first. */
function packByTime<Store>(
  ranked: Store[],
  workOf: (store: Store) => number,
  { concurrency, parallelism, timeout }: PackingSettings,
): Store[][] {
  const largest = timeout * FILL * parallelism;
  let left = sum(ranked, workOf);
  const take = (work: number, most: number): Store[] => {
    let count = 0;
    for (const goal = left - work; left > goal && count < Math.min(most, ranked.length);) {
      left -= workOf(ranked[count++]!);
    }
    return ranked.splice(0, count);
  };
  const tailPack = Math.min((left / concurrency) * TAIL_SHARE, largest / 2);
  const tail =
    parallelism < MANY_LANES && tailPack >= SHORTEST_PACK * parallelism ? tailPack * concurrency : 0;

  const packs: Store[][] = [];
  while (left > tail) {
    const waves = Math.ceil((left - tail) / (largest * concurrency));
    const wave = take((left - tail) / waves, concurrency * MAX_STORES_PER_TASK);
    packs.push(...balance(wave, Math.min(concurrency, wave.length), workOf));
  }
  for (let count = Math.round(concurrency * TAIL_PACKS); ranked.length > 0; count = Math.max(1, count - 1)) {
    packs.push(take((2 * left) / (count + 1), MAX_STORES_PER_TASK));
  }
  return packs;
}

/** Gives each store, the slowest first, to the pack with the least work so far. */
function balance<Store>(
  ranked: readonly Store[],
  count: number,
  workOf: (store: Store) => number,
): Store[][] {
  const packs = Array.from({ length: count }, () => ({ stores: [] as Store[], work: 0 }));
  for (const store of ranked) {
    const lightest = packs.reduce((one, other) => (other.work < one.work ? other : one));
    const isFull = lightest.stores.push(store) === MAX_STORES_PER_TASK;
    lightest.work += isFull ? Infinity : workOf(store);
  }
  return packs.map(({ stores }) => stores);
}

/** Deals back and forth, so that stores which are sorted by their work give packs of like work. */
function deal<Store>(ranked: readonly Store[], count: number): Store[][] {
  const packs = Array.from({ length: count }, (): Store[] => []);
  for (const [index, store] of ranked.entries()) {
    const place = index % (2 * count);
    packs[place < count ? place : 2 * count - 1 - place]!.push(store);
  }
  return packs;
}
