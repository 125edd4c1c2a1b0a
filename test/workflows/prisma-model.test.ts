import { prismaStores } from 'daywheel';
import { findStores, listStores, lookUpStores, sourceAdvice } from '../../workflows/sources/store-source.ts';
import { describeSchedule } from '../../workflows/schedule/schedule.ts';
import { hasMariadb } from '../support/mariadb.ts';
import { byId, placing, visits } from './placing.ts';
import { startApp } from './prisma/databases.ts';

const PAGE_SIZE = 2000;

const listAll = (stores) =>
  listStores({ stores }, { bucket: 0, buckets: 1 }, Date.UTC(2027, 0, 2), placing());
const entriesOf = async (stores) => byId((await listAll(stores)).stores);
const idsOf = async (stores) => (await entriesOf(stores)).map(({ id }) => id);
const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const UUID = '00000000-0000-4000-8000-00000000000a';

const APPS = [
  ['postgresql', 'prisma-client'],
  ['sqlite', 'prisma-client-js'],
  ['mysql', 'prisma-client'],
];

for (const [provider, generator] of APPS) {
  const describeIfHere = provider !== 'mysql' || hasMariadb ? describe : describe.skip;
  describeIfHere(`the typed form on ${provider}, with ${generator}`, () => {
    let app, prisma;
    beforeAll(async () => ({ prisma } = app = await startApp(provider, generator)));
    afterAll(() => app.close());
    beforeEach(async () => {
      for (const model of ['shop', 'plan', 'session', 'account', 'office']) await prisma[model].deleteMany();
    });

    /** A client that notes each query on a model, and may act after it. */
    const watched = (after) =>
      prisma.$extends({
        query: {
          $allModels: {
            async findMany({ args, query }) {
              const rows = await query(args);
              await after(rows, args);
              return rows;
            },
          },
        },
      });

    test('names, functions and relations give each slot the stores that a plain list gives it', async () => {
      await prisma.plan.create({ data: { name: 'pro', every: 'HOURLY' } });
      const rows = many(60, (id) => ({
        id,
        domain: id % 7 ? `shop-${id}.example` : null,
        active: id % 10 > 0,
        zone: ['America/New_York', null, 'Asia/Calcutta', 'Mars/Base'][id % 4],
        createdAt: new Date(Date.UTC(2026, 0, id, 2)),
        planName: id % 3 ? null : 'pro',
      }));
      await prisma.shop.createMany({ data: rows });
      const typed = prismaStores(prisma.shop, {
        where: { active: true },
        include: { plan: true },
        label: 'domain',
        timeZone: 'zone',
        activeFrom: 'createdAt',
        every: (shop) => shop.plan?.every,
      });
      const plain = () =>
        rows
          .filter(({ active }) => active)
          .map(({ id, domain, zone, createdAt, planName }) => ({
            id,
            label: domain,
            timeZone: zone,
            activeFrom: createdAt,
            every: planName && 'hour',
          }));
      const through = (stores) => visits(stores, '2027-01-02', '2027-01-03', placing());
      const expected = await through(plain);
      expect(new Set(expected.map(({ id }) => id)).size).toBe(54);
      expect(await through(typed)).toEqual(expected);
    });

    test('a function that throws for one row marks that store, and holds up no other', async () => {
      await prisma.shop.createMany({ data: [{ id: 1 }, { id: 2, domain: 'a', zone: 'UTC' }] });
      const options = { label: (shop) => shop.domain.trim(), timeZone: (shop) => shop.zone.trim() };
      expect(await entriesOf(prismaStores(prisma.shop, options))).toEqual([
        { id: '1', problem: expect.stringMatching(/^The function for timeZone threw.*TypeError/) },
        { id: '2', label: 'a' },
      ]);
      expect(await listAll(prismaStores(prisma.shop, { id: (shop) => shop.domain.trim() }))).toEqual({
        stores: [{ id: 'a' }],
        rejected: [{ value: 'undefined', reason: expect.stringMatching(/^The function for id threw/) }],
      });
    });

    test("a date column is a day in the store's zone", async () => {
      await prisma.shop.create({
        data: { id: 1, zone: 'America/New_York', closedOn: new Date('2027-01-05') },
      });
      const [{ activeUntil }] = await entriesOf(
        prismaStores(prisma.shop, { timeZone: 'zone', activeUntil: 'closedOn' }),
      );
      // SQLite has no type for dates, so there it is an instant.
      expect(new Date(activeUntil).toISOString()).toBe(
        provider === 'sqlite' ? '2027-01-05T00:00:00.000Z' : '2027-01-06T05:00:00.000Z',
      );
    });

    test("a function that returns one of the row's Dates has its column's meaning, through a relation too", async () => {
      const midnight = new Date('2027-01-02');
      await prisma.plan.create({ data: { name: 'pro', every: 'day' } });
      await prisma.shop.create({ data: { id: 1, createdAt: midnight, closedOn: midnight, planName: 'pro' } });
      const given = async (model, options) => {
        for await (const row of await prismaStores(model, options).query({ kind: 'share' })) return row;
      };
      const [instant, date] = [midnight.toJSON(), provider === 'sqlite' ? midnight.toJSON() : '2027-01-02'];
      const expected = { activeFrom: instant, activeUntil: date };
      expect(await given(prisma.shop, { activeFrom: 'createdAt', activeUntil: 'closedOn' })).toMatchObject(
        expected,
      );
      expect(
        await given(prisma.plan, {
          id: 'name',
          include: { shops: true },
          activeFrom: (plan) => plan.shops[0].createdAt,
          activeUntil: (plan) => plan.shops[0].closedOn,
          anchor: (plan) => new Date(plan.shops[0].closedOn),
        }),
      ).toMatchObject({ ...expected, anchor: midnight });
    });

    test('only a time column gives a time of day, and a date column gives an anchor', async () => {
      const [two, renewsOn] = [new Date('1970-01-01T14:00Z'), new Date('2027-03-15')];
      await prisma.office.create({ data: { orgId: 1, id: 1, opensAt: two, sentAt: two, renewsOn } });
      const read = async (options) => {
        const [entry] = await entriesOf(
          prismaStores(prisma.office, { timeZone: () => 'America/Denver', ...options }),
        );
        return entry.problem ?? describeSchedule(entry.schedule);
      };
      const refusal = /^at is .*1970-01-01T14:00.* That is an instant/;
      expect(await read({ at: 'sentAt' })).toMatch(refusal);
      expect(await read({ at: (row) => row.sentAt })).toMatch(refusal);
      // SQLite has only instants.
      for (const at of ['opensAt', (row) => row.opensAt]) {
        expect(await read({ at })).toMatch(provider === 'sqlite' ? refusal : /^every day at 14:00/);
      }
      expect(await read({ every: () => 'year', anchor: 'renewsOn' })).toBe(
        `every year on day ${provider === 'sqlite' ? 14 : 15} of March, America/Denver`,
      );
    });

    test('rows that share half of a compound key are refused, unless id is named', async () => {
      await prisma.office.createMany({ data: many(4, (n) => ({ orgId: n >> 1, id: n & 1 })) });
      const refusal = /several rows of Office have the id \d.*id: \(row\) =>/;
      const stores = prismaStores(prisma.office);
      await expect(listAll(stores)).rejects.toThrow(refusal);
      await expect(lookUpStores({ stores }, ['1'], 0, placing())).rejects.toThrow(refusal);
      const select = (options) => idsOf(prismaStores(prisma.office, options));
      expect(await select({ id: (row) => `${row.orgId}/${row.id}` })).toEqual(['0/0', '0/1', '1/0', '1/1']);
      expect(await select({ id: 'id' })).toEqual(['0', '1']);
      expect(await select({ where: { orgId: 1 } })).toEqual(['0', '1']);
    });

    describe('with an extension that alters findMany', () => {
      const altered = (change, keep = () => true) =>
        prisma.$extends({
          query: {
            $allModels: {
              findMany: async ({ args, query }) => (await query({ ...args, ...change(args) })).filter(keep),
            },
          },
        });
      const capAt = (most) => (args) => ({ take: Math.min(args.take ?? most, most) });
      beforeEach(() => prisma.shop.createMany({ data: many(25, (id) => ({ id })) }));

      test.each([1, 2, 10, 24, 25])(
        'a cap of %i rows loses no store, in a list or a look-up',
        async (most) => {
          const stores = prismaStores(altered(capAt(most)).shop);
          expect(await idsOf(stores)).toHaveLength(25);
          expect(await lookUpStores({ stores }, many(30, String), 0, placing())).toHaveLength(25);
        },
      );

      test('a cap loses no store where more rows than that share the paging key', async () => {
        await prisma.office.createMany({ data: many(24, (n) => ({ orgId: n >> 1, id: n & 1 })) });
        const id = (row) => `${row.orgId}/${row.id}`;
        expect(await idsOf(prismaStores(altered(capAt(5)).office, { id }))).toHaveLength(24);
      });

      test('rows that it drops from a page hide no others', async () => {
        expect(await idsOf(prismaStores(altered(capAt(6), ({ id }) => id % 3 > 0).shop))).toHaveLength(16);
      });

      test.each([[{ orderBy: { id: 'asc' } }], [{ orderBy: { id: 'desc' } }], [{ where: {} }]])(
        'a fixed %j works for one page, and is refused for more',
        async (fixed) => {
          expect(await idsOf(prismaStores(altered(() => fixed).shop))).toHaveLength(25);
          const capped = altered(() => ({ ...fixed, take: 10 }));
          await expect(listAll(prismaStores(capped.shop))).rejects.toThrow(/Shop cannot be read in pages/);
        },
      );
    });

    test('it reads only the named fields, in pages, and rows that go meanwhile hide no others', async () => {
      const count = 2 * PAGE_SIZE + 5;
      await prisma.shop.createMany({ data: many(count, (id) => ({ id, domain: 'a' })) });
      const pages = [];
      const client = watched(async (rows) => {
        pages.push(rows);
        if (rows.length === PAGE_SIZE) {
          await prisma.shop.deleteMany({ where: { id: { in: [rows[0].id, rows.at(-1).id] } } });
        }
      });
      expect(await idsOf(prismaStores(client.shop))).toHaveLength(count);
      expect(Math.max(...pages.map(({ length }) => length))).toBe(PAGE_SIZE);
      expect(Object.keys(pages[0][0])).toEqual(['id']);
    });

    test('a key with nulls, repeats and twins in another case loses no store between pages', async () => {
      // MariaDB's collation takes all 4,096 spellings of this word for equal.
      const spell = (n) =>
        'abcdefghijkl'.replace(/./g, (letter, at) => (n & (1 << at) ? letter.toUpperCase() : letter));
      const domains = [...many(PAGE_SIZE + 1, () => null), ...many(PAGE_SIZE + 9, spell), '0', '0', 'z'];
      await prisma.shop.createMany({ data: domains.map((domain, id) => ({ id, domain })) });
      const { stores, rejected } = await listAll(prismaStores(prisma.shop, { id: 'domain' }));
      expect([stores.length, rejected.map(({ value }) => value)]).toEqual([PAGE_SIZE + 11, ['null']]);
    });

    test('a table of sessions gives each shop once', async () => {
      const data = many(30, (n) => ({ id: `s${n}`, shop: `${n % 3}.myshopify.com`, isOnline: n > 1 }));
      await prisma.session.createMany({ data });
      const shops = async (where) =>
        (
          await visits(
            prismaStores(prisma.session, { id: 'shop', where }),
            '2027-01-02',
            '2027-01-03',
            placing(),
          )
        )
          .map(({ id }) => id[0])
          .toSorted((a, b) => a.localeCompare(b));
      expect([await shops({}), await shops({ isOnline: false })]).toEqual([
        ['0', '1', '2'],
        ['0', '1'],
      ]);
    });

    test('where may have AND and OR, and may be a function of the period or of nothing', async () => {
      const data = many(4, (id) => ({ id, active: id > 0, createdAt: new Date(Date.UTC(2027, 0, id)) }));
      await prisma.shop.createMany({ data });
      const select = (where, more = {}) => idsOf(prismaStores(prisma.shop, { where, ...more }));
      expect(await select({ AND: { active: true }, OR: [{ id: 0 }, { id: 1 }] })).toEqual(['1']);
      expect(await select(({ period }) => ({ createdAt: { gte: period.start } }))).toEqual(['2', '3']);
      expect(await select(() => ({ active: false }), { timeZone: 'zone' })).toEqual(['0']);
      expect(() => select(({ period }) => period, { timeZone: 'zone' })).toThrow(/with timeZone each store/);
    });

    test('one store is looked up by its key, whatever is typed', async () => {
      await prisma.shop.createMany({
        data: many(5, (id) => ({ id, domain: `shop-${id}`, active: id !== 4 })),
      });
      await prisma.account.create({ data: { key: UUID, number: 2n ** 62n + 1n } });
      const sizes = [];
      const shops = prismaStores(watched((rows) => sizes.push(rows.length)).shop, {
        where: { active: true },
        label: 'domain',
      });
      const find = async (stores, typed) =>
        (await findStores({ stores }, typed, 0, placing())).map(({ id }) => id);
      expect([await find(shops, '3'), sizes]).toEqual([['3'], [1]]);
      expect(await find(shops, 'SHOP-2')).toEqual(['2']);
      for (const typed of ['4', '03', '99999999999', '9'.repeat(30)]) {
        expect(await find(shops, typed)).toEqual([]);
      }

      const byKey = prismaStores(prisma.account, { id: 'key' });
      expect(await find(byKey, UUID.toUpperCase())).toEqual([UUID]);
      for (const typed of ['no UUID', 'a\0', '\ud83d']) expect(await find(byKey, typed)).toEqual([]);
      expect(await lookUpStores({ stores: byKey }, ['x', UUID], 0, placing())).toEqual([{ id: UUID }]);
      const number = '4611686018427387905';
      expect(await find(prismaStores(prisma.account, { id: 'number' }), number)).toEqual([number]);
      const composed = prismaStores(prisma.account, { id: (account) => `eu-${account.number}` });
      expect(await find(composed, `eu-${number}`)).toEqual([`eu-${number}`]);
    });

    test('a wrong option, field, filter or table is a final error that says why', async () => {
      expect(() => prismaStores(prisma.shop, { filter: {} })).toThrow(/filter is not an option/);
      expect(() => prismaStores(prisma.account)).toThrow(/id is 'id', but Account .* key, number,/);
      expect(() => prismaStores(prisma.shop, { at: '08:00' })).toThrow(/at is '08:00'.*belongs on StoreJob/);
      const failsWith = (stores, message) =>
        expect(listAll(stores)).rejects.toMatchObject({
          name: 'InvalidJob',
          message: expect.stringMatching(message),
        });
      await failsWith(prismaStores(prisma.shops), /must be a model/);
      await failsWith(prismaStores(prisma.shop, { where: { actve: true } }), /Unknown argument `actve`/);
      await failsWith(
        prismaStores(prisma.shop, { where: app.Prisma.sql`active` }),
        /belongs to the SQL form/,
      );
      await failsWith(prismaStores(prisma.shop, { where: () => {} }), /where must be an object/);
      await prisma.$executeRawUnsafe('ALTER TABLE accounts RENAME TO gone');
      await failsWith(prismaStores(prisma.account, { id: 'key' }), /migrations.*accounts/);
      await prisma.$executeRawUnsafe('ALTER TABLE gone RENAME TO accounts');
    });

    if (provider === 'postgresql') {
      test('the SQL form is advised for many stores', () => {
        const advice = (count) => sourceAdvice({ stores: prismaStores(prisma.shop) }, count);
        expect(advice(99_999)).toBeUndefined();
        expect(advice(250_000)).toMatch(/all 250,000 stores from Shop.*SQL form/);
      });
    } else {
      test('the SQL form says at once that it needs PostgreSQL, and is never advised', () => {
        expect(() => prismaStores(prisma, { table: 'Session' })).toThrow(
          /needs PostgreSQL.*prismaStores\(prisma\.shop/,
        );
        expect(sourceAdvice({ stores: prismaStores(prisma.shop) }, 1e6)).toBeUndefined();
      });
    }

    if (provider === 'mysql') {
      test.each([
        [{ pathname: 'missing' }, /Unknown database 'missing'/],
        [{ password: 'not-the-password' }, /Access denied/],
      ])('a URL with %j is not retried', async (change, message) => {
        const url = Object.assign(new URL(app.url), { search: 'acquireTimeout=500', ...change });
        await expect(listAll(prismaStores(app.connect(url.href).shop))).rejects.toMatchObject({
          name: 'InvalidJob',
          message: expect.stringMatching(message),
        });
      });
    }
  });
}
