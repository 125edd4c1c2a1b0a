import { randomBytes } from 'node:crypto';
import { SkipStore } from 'daywheel';
import { TaskCache } from '../../tasks/run/cache.ts';
import { memoryServices } from './services.ts';

function setUp() {
  const { services, ...world } = memoryServices();
  const task = new TaskCache(services);
  return { ...world, of: (storeId) => task.forStore(storeId, () => services.logger) };
}
const minute = { ttl: 60 };
const shared = { ttl: 60, shared: true };

test('an entry belongs to one store unless it is shared', async () => {
  const { of } = setUp();
  const get = (storeId, key, options) => of(storeId).get(key, options, () => storeId);
  expect([await get('a', 'k', minute), await get('b', 'k', minute)]).toEqual(['a', 'b']);
  expect([await get('c', 'k', shared), await get('a', 'k', shared)]).toEqual(['c', 'c']);
  expect([await get('x', 'y#z', minute), await get('x#y', 'z', minute)]).toEqual(['x', 'x#y']);
});

test('expiry is checked on read, by the shorter of the two ttls', async () => {
  const { of, state } = setUp();
  const get = (ttl, value) => of('a').get('k', { ttl }, () => value);
  await get(60, 1);
  state.now += 59_000;
  expect(await get(60, 2)).toBe(1);
  state.now += 1000;
  expect(await get(3600, 3)).toBe(3);
  state.now += 10_000;
  expect(await get(5, 4)).toBe(4);
});

test('values come back as they went in, and the key is not stored', async () => {
  const { of, items } = setUp();
  await of('a').get('a private key', minute, () => ({ at: new Date(5), id: 7n, none: undefined }));
  const { at, ...rest } = await of('a').get('a private key', minute, () => ({}));
  expect([at.getTime(), rest]).toEqual([5, { id: 7n, none: undefined }]);
  expect([...items.values()].join()).toMatch(/"cache#[0-9a-f]{64}"/);
  expect([...items.values()].join()).not.toContain('private');
});

test('only a value that is still too big after gzip goes to S3, and a lost object is loaded again', async () => {
  const { of, objects } = setUp();
  await of('a').get('text', minute, () => 'x'.repeat(2_000_000));
  expect(objects.size).toBe(0);
  const noise = randomBytes(450_000).toString('latin1');
  await of('a').get('noise', minute, () => noise);
  expect([objects.size, (await of('a').get('noise', minute, () => '')) === noise]).toEqual([1, true]);
  objects.clear();
  expect(await of('a').get('noise', minute, () => 'again')).toBe('again');
});

test('concurrent loads of a key happen once, and each caller gets a copy', async () => {
  const { of } = setUp();
  const load = jest.fn(async () => ({ list: [1] }));
  const values = await Promise.all(['a', 'b', 'c'].map((storeId) => of(storeId).get('k', shared, load)));
  expect(load).toHaveBeenCalledTimes(1);
  expect(new Set(values.map(({ list }) => list)).size).toBe(3);
});

test("one store's failed load of a shared key is not another's failure", async () => {
  const { of } = setUp();
  const frozen = of('a').get('k', shared, () => Promise.reject(new SkipStore('frozen')));
  const fine = of('b').get('k', shared, () => 'fine');
  await expect(frozen).rejects.toThrow('frozen');
  expect(await fine).toBe('fine');
});

test('a fault of the cache, or a value that it cannot hold, falls back to load', async () => {
  const { of, state } = setUp();
  const method = () => {};
  expect(await of('a').get('k', minute, () => ({ method }))).toEqual({ method });
  state.broken = true;
  expect(await of('a').get('k', minute, () => 'loaded')).toBe('loaded');
});

test('a ttl that is not seconds is refused', async () => {
  await expect(
    setUp()
      .of('a')
      .get('k', { ttl: '1h' }, () => 1),
  ).rejects.toThrow(/ttl in seconds.*'1h'/);
});
