import { PrismaPg } from '@prisma/adapter-pg';
import { defineJob, prismaStores } from 'daywheel';
import { Prisma, PrismaClient } from '../../example/generated/client.ts';
import { findStores, listStores, lookUpStores } from '../../workflows/sources/store-source.ts';
import { describeSchedule } from '../../workflows/schedule/schedule.ts';
import { sharedKey } from '../../workflows/sources/store-sql.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { byId, placing, visits } from './placing.ts';

const ALL = { bucket: 0, buckets: 1 };
const pick = (values, n) => values[n % values.length];

// The lists' lengths share few factors, so the rows have most combinations. Some values are bad.
const ROWS = Array.from({ length: 400 }, (_, n) => ({
  id: `${(n * 2654435761).toString(16).padStart(12, '0').slice(-8)}-0000-4000-8000-${String(n).padStart(12, '0')}`,
  label: pick([`shop-${n}.example`, ` Ünï ${n}\t`, null, '', `${n}${'😀'.repeat(130)}`, `'; -- ${n}`], n),
  timeZone: pick(['America/New_York', 'us/eastern', 'Asia/Kathmandu', null, '', 'Mars/Base', 'UTC'], n),
  every: pick([null, 'day', 'Weekly', 'month', 'hour', null, 'day', 'week', 'monthly', ' ', 'never'], n),
  dayOfWeek: pick([null, 0, 6, 7, 1], n),
  dayOfMonth: pick([13, 14, null], n),
  at: pick(
    [null, '02:30', '22:00-04:00', null, '8:00', null, '23:50', null, null, null, null, '0', 'noon'],
    n,
  ),
  activeFrom: pick(
    [new Date('2027-01-02T03:04:05.678Z'), new Date('2026-07-01T23:00Z'), null, new Date(0)],
    n,
  ),
  activeUntil: pick([null, '2027-03-14', null], n),
}));
const COLUMNS = Object.fromEntries(Object.keys(ROWS[0]).map((name) => [name, name]));

let database, prisma, sql;
const plain = () => ROWS;
beforeAll(async () => {
  database = await startPostgres();
  await query(
    database.url,
    `CREATE TABLE shop AS SELECT * FROM json_to_recordset('${JSON.stringify(ROWS).replaceAll("'", "''")}') AS shop (
       id uuid, label text, "timeZone" varchar, every text, "dayOfWeek" smallint, "dayOfMonth" int, at text,
       "activeFrom" timestamptz, "activeUntil" date)`,
  );
  prisma = new PrismaClient({ adapter: new PrismaPg({ connectionString: database.url, max: 1 }) });
  await prisma.$executeRawUnsafe("SET TimeZone = 'Asia/Kathmandu'");
  await prisma.$executeRawUnsafe("SET DateStyle = 'SQL, DMY'");
  sql = prismaStores(prisma, { table: 'shop', ...COLUMNS });
});
afterAll(async () => {
  await prisma.$disconnect();
  await database.close();
});

test.each([
  [{}, {}],
  [{}, { placement: 'uuid-modulo' }],
  [{ timeZone: 'Europe/Paris', at: '01:00-05:00' }, { periods: 'each' }],
])('SQL and a plain list give each slot the same stores, for %j and %j', async (fields, job) => {
  const through = (stores) => visits(stores, '2027-03-13T12:00Z', '2027-03-14T18:00Z', placing(fields, job));
  const expected = await through(plain);
  expect(await through(sql)).toEqual(expected);
  expect(new Set(expected.map(({ id }) => id)).size).toBeGreaterThan(250);
  const problems = new Set(expected.map(({ problem }) => problem?.split('.')[0]));
  expect([...problems]).toEqual(
    expect.arrayContaining([undefined, "timeZone is 'Mars/Base'", "every is 'never'", "at is 'noon'"]),
  );
});

test('they agree on a share of all stores, and on stores by ID', async () => {
  const share = async (stores) =>
    byId((await listStores({ stores }, { bucket: 1, buckets: 3 }, 0, placing())).stores);
  expect(await share(sql)).toEqual(await share(plain));
  const ids = [ROWS[1].id, ROWS[4].id, 'no UUID', '\0', '\ud83d'];
  const found = byId(await lookUpStores({ stores: sql }, ids, 0, placing()));
  expect(found).toHaveLength(2);
  expect(found).toEqual(byId(await lookUpStores({ stores: plain }, ids, 0, placing())));
});

test.each([
  ['SHOP-6.example ', 6],
  ['üNÏ 7', 7],
  ['üNÏ 7'.normalize('NFD'), 7],
  [ROWS[10].label, 10],
  ["'; -- 11", 11],
  [ROWS[12].id.toUpperCase(), 12],
])('both find %j', async (typed, n) => {
  const found = await findStores({ stores: sql }, typed, 0, placing());
  expect(found).toMatchObject([{ id: ROWS[n].id }]);
  expect(found).toEqual(await findStores({ stores: plain }, typed, 0, placing()));
});

test('a field may be an expression with values, a time, an enum or a timestamp', async () => {
  await prisma.$executeRawUnsafe("CREATE TYPE cadence AS ENUM ('WEEKLY')");
  await prisma.$executeRawUnsafe(
    `CREATE TABLE typed AS SELECT 1 AS id, 'pro' AS plan, time '08:30' AS at, 'WEEKLY'::cadence AS every,
       timestamp '2027-01-02 03:00' AS opened, timestamptz 'infinity' AS closed`,
  );
  const stores = prismaStores(prisma, {
    table: 'typed',
    where: Prisma.sql`plan <> ${'free'}`,
    timeZone: Prisma.sql`CASE plan WHEN ${'pro'} THEN ${'Asia/Tokyo'} END -- a comment`,
    every: 'every',
    at: 'at',
    activeFrom: 'opened',
    activeUntil: 'closed',
  });
  expect((await listStores({ stores }, ALL, 0, placing())).stores).toMatchObject([
    { schedule: { timeZone: 'Asia/Tokyo', at: { from: 510 } }, activeFrom: Date.parse('2027-01-02T03:00Z') },
  ]);
  expect(await visits(stores, '2027-01-03', '2027-01-05', placing())).toMatchObject([
    { time: '2027-01-04T00:00:00Z', period: { id: '2027-01-04/P7D' } },
  ]);
});

test('counts, anchors and days are read from columns of their natural types', async () => {
  await prisma.$executeRawUnsafe(
    `CREATE TABLE plans AS SELECT * FROM (VALUES
       (1, interval '1 year', date '2026-03-04', timestamptz '2026-03-04 02:00Z', '{}'::text[]),
       (2, '3 months', '2026-11-30', NULL, NULL), (3, '2 weeks', '2027-01-08', '2027-01-08 20:00Z', '{monday}'),
       (4, '6 hours', NULL, NULL, '{Monday,thu}')) AS plans (id, every, day, instant, days)`,
  );
  const options = { table: 'plans', timeZone: Prisma.sql`'America/Denver'`, every: 'every', onlyOn: 'days' };
  const words = async (more) =>
    byId(
      (await listStores({ stores: prismaStores(prisma, { ...options, ...more }) }, ALL, 0, placing())).stores,
    ).map(({ schedule }) => describeSchedule(schedule).replace(', America/Denver', ''));
  expect(await words({ anchor: 'day' })).toEqual([
    'every year on day 4 of March',
    'every quarter on day 30 of February, May, August and November',
    'every 2 weeks on Friday counted from 2027-01-08',
    'every 6 hours on Mondays and Thursdays',
  ]);
  expect((await words({ anchor: 'instant' }))[0]).toBe('every year on day 3 of March');
  expect((await words({ anchor: Prisma.sql`${'2027-05-06'}` }))[0]).toBe('every year on day 6 of May');

  const stores = prismaStores(prisma, { ...options, anchor: 'day' });
  const runs = await visits(stores, '2027-03-04T07:00Z', '2027-03-06T07:00Z', placing());
  expect(runs.filter(({ id }) => id !== '4').map(({ period }) => period.id)).toEqual([
    '2027-03-04/P1Y',
    '2027-03-05/P14D',
  ]);
  expect(runs.filter(({ id }) => id === '4')).toHaveLength(5);
});

test('a timestamp or a timetz is no time of day, and a weekday with no every is refused', async () => {
  const problemWith = async (fields) =>
    (await listStores({ stores: prismaStores(prisma, { table: 'shop', ...fields }) }, ALL, 0, placing()))
      .stores[0].problem;
  expect(await problemWith({ at: Prisma.sql`timestamp '1970-01-01 14:00'` })).toMatch(/^at is '.*1970/);
  expect(await problemWith({ at: Prisma.sql`timetz '12:00-05'` })).toMatch(/^at is '12:00:00-05'/);
  expect(await problemWith({ dayOfWeek: Prisma.sql`1` })).toMatch(/^dayOfWeek is '1'\. Set every/);
});

test('rows that share half of a compound key are refused, and an expression tells them apart', async () => {
  await prisma.$executeRawUnsafe('CREATE TABLE office ("orgId" int, id int, PRIMARY KEY (id, "orgId"))');
  await prisma.$executeRawUnsafe('INSERT INTO office VALUES (1, 1), (1, 2), (2, 1), (2, 2)');
  const source = (options) => prismaStores(prisma, { table: 'office', ...options });
  const day = async (options) =>
    byId(await visits(source(options), '2027-01-02', '2027-01-03', placing())).map(({ id }) => id);
  await expect(day({})).rejects.toThrow(/several rows of "office" have the id '\d'.*id: Prisma\.sql/);
  expect(await day({ where: Prisma.sql`"orgId" = ${1}` })).toEqual(['1', '2']);
  const id = Prisma.sql`"orgId"::text || '/' || id::text -- both halves`;
  await prisma.$executeRawUnsafe(source({ id }).index('hash'));
  expect(await day({ id })).toEqual(['1/1', '1/2', '2/1', '2/2']);
  expect(await lookUpStores({ stores: source({ id }) }, ['2/1'], 0, placing())).toEqual([{ id: '2/1' }]);
  expect(() => source({ id: Prisma.sql`${'eu-'} || id` })).toThrow(/id has a value/);
});

test('a table whose id has a unique index is not read to look for shared IDs', async () => {
  await prisma.$executeRawUnsafe('CREATE TABLE keyed AS SELECT generate_series(1, 50) AS id');
  const scan = async () => {
    const { text, values } = sharedKey({
      relation: 'keyed',
      key: 'id',
      filter: Prisma.sql`true`,
      fields: new Map(),
    });
    const plan = await prisma.$queryRawUnsafe(`EXPLAIN ANALYZE ${text}`, ...values);
    return plan.map((row) => row['QUERY PLAN']).find((line) => line.includes(' on keyed'));
  };
  expect(await scan()).toMatch('rows=50');
  await prisma.$executeRawUnsafe('ALTER TABLE keyed ADD PRIMARY KEY (id)');
  expect(await scan()).toMatch('never executed');
});

test('a where that reads the period is refused where stores have periods of their own', () => {
  const options = { table: 'shop', where: () => Prisma.sql`true` };
  expect(() => prismaStores(prisma, { ...options, timeZone: 'timeZone' })).toThrow(
    /with timeZone each store/,
  );
  const job = { stores: prismaStores(prisma, options), periods: 'each', firstPeriod: '2027-01-01', run() {} };
  expect(() => defineJob(job)).toThrow(/activeFrom and activeUntil instead/);
});
