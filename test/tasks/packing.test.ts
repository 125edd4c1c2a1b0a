import fc from 'fast-check';
import { toPackItems } from '../../tasks/shared/pack-item.ts';
import { pack, packSizes } from '../../tasks/select/packing.ts';

const defaults = { concurrency: 10, parallelism: 1, timeout: 300_000 };
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

test('up to 100 stores get a child each', () => {
  expect(packSizes(100, { ...defaults, parallelism: 20 })).toEqual(Array(100).fill(1));
});

test.each([
  [1667, undefined, 60, 100],
  [41_667, undefined, 420, 100],
  [1667, 1000, 23, 160],
  [1667, 0, 20, 200],
  [41_667, 1000, 220, 210],
  [41_667, 100_000, 20_840, 3],
])('%i stores that took %s ms get at most %i children, of at most %i', (stores, ms, children, largest) => {
  const sizes = packSizes(stores, defaults, ms);
  expect(sizes.length).toBeLessThanOrEqual(children);
  expect(Math.max(...sizes)).toBeLessThanOrEqual(largest);
});

test('packs get like work, each starts with its slowest, and a store with no success goes first', () => {
  const settings = { ...defaults, storesPerTask: 3 };
  expect(pack([4, 5, 6, 7, 8, 0], (ms) => ms || undefined, settings)).toEqual([
    [0, 6, 5],
    [8, 7, 4],
  ]);
});

test('with a long tail of slow stores, the packs of a wave still have like work', () => {
  const stores = Array.from({ length: 1667 }, (_, index) => Math.round(30_000 / (index + 1) ** 0.55));
  const work = pack(stores, (ms) => ms, defaults).map(sum);
  expect(Math.max(...work.slice(0, 10)) / Math.min(...work.slice(0, 10))).toBeLessThan(1.01);
  expect(work.at(10)).toBeGreaterThan(5 * work.at(-1));
});

test('slow stores get smaller packs than quick ones, so that a pack fits its timeout', () => {
  const stores = [...Array(200).fill(60_000), ...Array(20_000).fill(100)];
  const packs = pack(stores, (ms) => ms, defaults);
  expect(Math.max(...packs.map(sum))).toBeLessThan(defaults.timeout);
});

test('every store is in one pack, no pack is empty, and no item is too big for a payload', () => {
  const settings = fc.record({
    concurrency: fc.integer({ min: 1, max: 300 }),
    parallelism: fc.integer({ min: 1, max: 100 }),
    timeout: fc.constantFrom(1000, 300_000),
    storesPerTask: fc.option(fc.integer({ min: 1, max: 3000 }), { nil: undefined }),
  });
  const times = fc.array(fc.option(fc.nat(400_000), { nil: undefined }), { minLength: 1, maxLength: 5 });
  const property = fc.property(
    fc.nat(3000),
    fc.constantFrom('', '\u0001'.repeat(1000)),
    settings,
    times,
    (count, padding, chosen, ms) => {
      const stores = Array.from({ length: count }, (_, index) => ({
        id: index + padding,
        ms: ms[index % ms.length],
      }));
      const packs = pack(stores, (store) => store.ms, chosen);
      const items = packs.flatMap(toPackItems);
      const ids = items.flatMap((item) => JSON.parse(item).storeIds);
      expect([ids.length, new Set(ids).size]).toEqual([count, count]);
      expect(packs.every(({ length }) => length > 0 && length <= (chosen.storesPerTask ?? 3000))).toBe(true);
      expect(items.every((item) => Buffer.byteLength(item) < 140_000)).toBe(true);
    },
  );
  fc.assert(property, { seed: 3, numRuns: 100 });
});
