import { Settings } from 'luxon';
import { periodAt, periodFrom } from '../../workflows/schedule/periods.ts';
import { describeSchedule, scheduleFromText, scheduleToText } from '../../workflows/schedule/schedule.ts';
import { DAY, HOUR } from '../../workflows/schedule/slots.ts';
import { findStores, lookUpStores } from '../../workflows/sources/store-source.ts';
import { placing, QUARTER_HOURS, schedule, visits } from './placing.ts';

const NEW_YORK = 'America/New_York';
const digest = (fields) => placing(fields, {}, QUARTER_HOURS);
const timesOf = async (fields, from, to) =>
  (await visits(() => ['acme'], from, to, digest(fields))).map(({ time }) => time);
const entryOf = async (fields, context = placing()) =>
  (await lookUpStores({ stores: () => [{ id: 'a', ...fields }] }, ['a'], 0, context))[0];

describe('when the clocks change', () => {
  afterEach(() => void (Settings.now = () => Date.now()));

  test('08:00 stays 08:00, and the day lasts 23 hours', async () => {
    const context = digest({ timeZone: NEW_YORK, at: '08:00' });
    const runs = await visits(() => ['acme'], '2027-03-13', '2027-03-15', context);
    expect(runs.map(({ time, period }) => [time, period.id, (period.end - period.start) / HOUR])).toEqual([
      ['2027-03-13T13:00:00Z', '2027-03-13', 24],
      ['2027-03-14T12:00:00Z', '2027-03-14', 23],
    ]);
  });

  test('a time that does not exist moves forward', async () => {
    expect(await timesOf({ timeZone: NEW_YORK, at: '02:30' }, '2027-03-14', '2027-03-15')).toEqual([
      '2027-03-14T07:30:00Z',
    ]);
  });

  // Each case has a zone of its own with New York's clocks, since answers are cached.
  test.each([
    ['2027-01-15', NEW_YORK],
    ['2027-07-15', 'America/Detroit'],
  ])('a time that occurs twice means the first, when today is %s', async (today, timeZone) => {
    Settings.resetCaches();
    Settings.now = () => Date.parse(today);
    expect(await timesOf({ timeZone, at: '01:30' }, '2027-11-07', '2027-11-08')).toEqual([
      '2027-11-07T05:30:00Z',
    ]);
  });

  test('a day with no midnight starts at its first instant', async () => {
    expect(await timesOf({ timeZone: 'America/Santiago', at: '00:00' }, '2027-09-05', '2027-09-06')).toEqual([
      '2027-09-05T04:00:00Z',
    ]);
  });
});

test('a zone with a quarter-hour offset runs on time, or in the next hourly slot', async () => {
  const fields = { timeZone: 'Asia/Kathmandu', at: '08:00' };
  expect(await timesOf(fields, '2027-01-02', '2027-01-03')).toEqual(['2027-01-02T02:15:00Z']);
  expect(await visits(() => ['acme'], '2027-01-02', '2027-01-03', placing(fields))).toMatchObject([
    { time: '2027-01-02T03:00:00Z' },
  ]);
});

test('a span spreads the stores, and belongs to the date on which it starts', async () => {
  const ids = Array.from({ length: 100 }, (_, index) => index);
  const context = placing({ timeZone: 'Asia/Tokyo', at: '22:00-04:00' });
  const runs = await visits(() => ids, '2027-01-02', '2027-01-03', context);
  expect(runs).toHaveLength(100);
  expect([...new Set(runs.map(({ time, period }) => `${period.id} ${time.slice(11, 13)}`))]).toEqual(
    [13, 14, 15, 16, 17, 18].map((hour) => `2027-01-02 ${hour}`),
  );
});

test('a month from day 31 starts on the last day of a shorter one', async () => {
  const context = placing({ every: 'month', dayOfMonth: 31 });
  const runs = await visits(() => ['acme'], '2027-01-01', '2027-04-01', context);
  expect(runs.map(({ time, period }) => [time.slice(0, 10), period.id, period.end])).toEqual([
    ['2027-01-31', '2027-01-31/P1M', Date.parse('2027-02-28')],
    ['2027-02-28', '2027-02-28/P1M', Date.parse('2027-03-31')],
    ['2027-03-31', '2027-03-31/P1M', Date.parse('2027-04-30')],
  ]);
});

test("under 'each' a monthly store is visited daily, and its slot names no period", async () => {
  const stores = () => [{ id: 'acme', every: 'month', activeFrom: '2027-01-01' }];
  const runs = await visits(stores, '2027-01-10', '2027-01-13', placing({}, { periods: 'each' }));
  expect(runs.map(({ time, period }) => [time.slice(0, 10), period])).toEqual(
    ['2027-01-10', '2027-01-11', '2027-01-12'].map((date) => [date, undefined]),
  );
});

test('stores on different plans share the slots of one job', async () => {
  const stores = () => [
    { id: 'free', every: 'week', dayOfWeek: 'friday' },
    { id: 'basic', every: null },
    { id: 'pro', every: 'HOURLY' },
  ];
  const runs = await visits(stores, '2027-01-04', '2027-01-11', placing());
  const of = (id) => runs.filter((run) => run.id === id);
  expect(['free', 'basic', 'pro'].map((id) => of(id).length)).toEqual([1, 7, 168]);
  expect(of('free')[0].period.id).toBe('2027-01-08/P7D');
  expect(of('pro')[7].period.id).toBe('2027-01-04T07Z/PT1H');
});

test.each([
  // The store's last period was 1 January in the first zone.
  ['UTC', { timeZone: NEW_YORK }, '2027-01-02T00:00Z/2027-01-02T05:00Z'],
  ['UTC', { timeZone: 'Asia/Tokyo' }, '2027-01-02T00:00Z/2027-01-02T15:00Z'],
  ['UTC', { every: 'week' }, '2027-01-02T00:00Z/2027-01-04T00:00Z'],
  ['UTC', { every: 'hour' }, '2027-01-02T00Z/PT1H'],
  ['Pacific/Kiritimati', { timeZone: 'Pacific/Honolulu' }, '2027-01-01T10:00Z/2027-01-02T10:00Z'],
])("under 'each', a day in %s is followed under %j by %s", (timeZone, fields, id) => {
  const last = periodAt(schedule({ timeZone }), Date.parse('2027-01-01T05:00Z'));
  expect([last.id, periodFrom(schedule(fields), last.end, last.id).id]).toEqual(['2027-01-01', id]);
});

test('zones and times work as databases hold them, and a bad one fails only its store', async () => {
  const stores = () => [
    { id: 'a', timeZone: 'us/eastern', at: '8:00' },
    { id: 'b', timeZone: 'Asia/Calcutta', at: '08:00:00' },
    { id: 'c', timeZone: null },
    { id: 'd', timeZone: 'Eastern Time (US & Canada)' },
  ];
  const runs = await visits(
    stores,
    '2027-01-02',
    '2027-01-03',
    digest({ timeZone: 'Europe/Paris', at: '09:00' }),
  );
  expect(runs.map(({ id, time, problem }) => [id, time.slice(11, 16), problem])).toEqual([
    ['b', '02:30', undefined],
    ['c', '08:00', undefined],
    ['d', '08:00', expect.stringMatching(/^timeZone is 'Eastern Time \(US & Canada\)'\. Use an IANA name/)],
    ['a', '13:00', undefined],
  ]);
});

test.each([
  [{ every: ' Weekly ', dayOfWeek: 'FRI' }, '168h5', 'every week on Friday, UTC'],
  [{ every: 'week', dayOfWeek: 0 }, '168h7', 'every week on Sunday, UTC'],
  [{ every: 'month', dayOfMonth: '31' }, 'm31', 'every month on its last day, UTC'],
  [{ at: '8 pm', dayOfWeek: 'monday' }, '24h@1200', 'every day at 20:00, UTC'],
  [{ at: '00:00:00' }, '24h@0', 'every day at 00:00, UTC'],
  [{ at: '22:00 - 00:00' }, '24h@1320-1440', 'every day between 22:00 and 24:00, UTC'],
  [{ timeZone: ' europe/paris' }, '24h Europe/Paris', 'every day, Europe/Paris'],
  [{ every: 'hour', at: '08:00' }, '1h', 'every hour'],
  [{ at: '10p' }, '24h@1320', 'every day at 22:00, UTC'],
  [{ at: '12:11\u202fa.m.' }, '24h@11', 'every day at 00:11, UTC'],
  [{ at: '1pm-5pm' }, '24h@780-1020', 'every day between 13:00 and 17:00, UTC'],
  [{ timeZone: 'America/New York' }, '24h America/New_York', 'every day, America/New_York'],
  [{ every: '24 hours' }, '24h', 'every day, UTC'],
  [{ every: '6 Hours', anchor: 'unused' }, '6h', 'every 6 hours'],
  [{ every: 'Quarterly' }, '3m1', 'every quarter on day 1 of January, April, July and October, UTC'],
  [{ every: 'ANNUAL', anchor: '2026-03-15' }, '12m15~2026-03-15', 'every year on day 15 of March, UTC'],
  [
    { every: '6 months', anchor: '2027-02-28', dayOfMonth: 31 },
    '6m31~2027-02-28',
    'every 6 months on the last day of February and August, UTC',
  ],
  [
    { every: '2 years', anchor: '2027-05-01' },
    '24m1~2027-05-01',
    'every 2 years on day 1 counted from 2027-05-01, UTC',
  ],
  [
    { every: 'EVERY_30_DAYS', anchor: '2027-01-09' },
    '720h~2027-01-09',
    'every 30 days counted from 2027-01-09, UTC',
  ],
  [
    { every: 'fortnightly', anchor: '2027-01-08', at: 8 },
    '336h5~2027-01-08@480',
    'every 2 weeks on Friday counted from 2027-01-08 at 08:00, UTC',
  ],
  [{ onlyOn: 'Mon - Fri', at: 8 }, '24h:12345@480', 'every day on weekdays at 08:00, UTC'],
  [{ every: 'hour', onlyOn: [0, 'Thursdays'] }, '1h:47', 'every hour on Thursdays and Sundays, UTC'],
  [{ onlyOn: '["weekends", "friday"]' }, '24h:567', 'every day on Fridays, Saturdays and Sundays, UTC'],
  [{ onlyOn: 'mon-sun' }, '24h', 'every day, UTC'],
])('%j is stored as %s', (fields, text, description) => {
  const read = schedule(fields);
  expect([scheduleToText(read), describeSchedule(read)]).toEqual([text, description]);
  expect(scheduleFromText(text)).toEqual(read);
});

test.each([
  [{ timeZone: 'BST' }, /^timeZone is 'BST'/],
  [{ timeZone: '+02:00' }, /^timeZone is '\+02:00'/],
  [{ timezone: 'Asia/Tokyo' }, /^timezone is .* the name timeZone/],
  [{ timeZone: { name: 'UTC', token: 'shpat_1' } }, /^timeZone is \{ name, token \}\./],
  [{ timeZone: 'EST' }, /^timeZone is 'EST'\. An abbreviation/],
  [{ timeZone: 'GMT+2' }, /^timeZone is 'GMT\+2'\. An offset/],
  [{ timeZone: 'Etc/Unknown' }, /^timeZone is 'Etc\/Unknown'\. A browser/],
  [
    { timeZone: 'America/Not_Yet' },
    /Node [\d.]+ has no such zone in its time zone data \(20\d\d\w\).*update Node/,
  ],
  [{ every: 'fortnight' }, /^every is 'fortnight'.*Add anchor/],
  [{ every: '5 months' }, /^every is '5 months'.*Add anchor/],
  [{ every: 'biweekly' }, /^every is 'biweekly'\. That word means different things/],
  [{ every: '0 days' }, /^every is '0 days'/],
  [{ every: '1.5 hours' }, /^every is '1\.5 hours'/],
  [{ every: '6 years' }, /^every is '6 years'.*up to five years/],
  [{ every: 'year', anchor: '2027-02-30' }, /^anchor is '2027-02-30'/],
  [{ every: 'year', anchor: '0001-01-01' }, /^anchor is '0001-01-01'/],
  [
    { every: '2 weeks', anchor: '2026-06-23', dayOfWeek: 'sunday' },
    /^dayOfWeek is 'sunday'.*2026-06-23, a Tuesday/,
  ],
  [{ every: 'week', dayOfWeek: 'mon,thu' }, /^dayOfWeek is 'mon,thu'.*onlyOn/],
  [{ onlyOn: ['monday', 'someday'] }, /^onlyOn is 'someday'/],
  [{ dayOfWeek: 'monday' }, /^dayOfWeek is 'monday'\. Set every: 'week'/],
  [{ dayOfMonth: 15 }, /^dayOfMonth is 15\. Set every: 'month'/],
  [{ anchor: '2027-03-15' }, /^anchor is '2027-03-15'\. Set every/],
  [{ at: '1-5pm' }, /^at is '1-5pm'\. Its start could be/],
  [{ at: new Date('1970-01-01T14:00Z') }, /^at is 1970-01-01T14:00.*an instant/],
  [{ every: 'constructor' }, /^every is 'constructor'/],
  [{ every: 'week', dayOfWeek: 8 }, /^dayOfWeek is 8/],
  [{ every: 'month', dayOfMonth: 0 }, /^dayOfMonth is 0/],
  [{ at: '24:00' }, /^at is '24:00'/],
  [{ at: '08:00:00-05' }, /^at is '08:00:00-05'/],
  [{ at: new Date('2027-01-02T08:00Z') }, /^at is 2027-01-02T08:00/],
  [{ activeFrom: '01/02/2027' }, /^activeFrom is "01\/02\/2027"/],
  [{ activeUntil: new Date(NaN) }, /^activeUntil is Invalid Date/],
  [{ activeUntil: 1798873200 }, /^activeUntil is 1798873200/],
])('a store with %j is selected once a day with its problem, beside the others', async (fields, problem) => {
  const stores = () => ['a', { id: 'bad', ...fields }, { id: 'z', timeZone: 'UTC' }];
  const runs = await visits(stores, '2027-01-02', '2027-01-03', placing());
  expect(runs).toHaveLength(3);
  expect(Object.fromEntries(runs.map((run) => [run.id, run.problem]))).toEqual({
    a: undefined,
    bad: expect.stringMatching(problem),
    z: undefined,
  });
});

test('a good value does not lend its schedule to a bad one that is written alike', async () => {
  const stores = () => [
    { id: 'a', every: null, dayOfWeek: 1 },
    { id: 'b', dayOfWeek: 1 },
  ];
  const found = await lookUpStores({ stores }, ['a', 'b'], 0, placing());
  expect(found.map(({ problem }) => problem)).toEqual([undefined, expect.stringMatching(/^dayOfWeek is 1/)]);
});

test('a period that is shorter than a slot fails its store, and names buckets', async () => {
  const { problem } = await entryOf({ every: 'hour' }, placing({}, {}, { every: DAY, buckets: 4 }));
  expect(problem).toMatch(/every hour.*360 minutes\. Raise buckets/);
});

test("a lifetime's dates are whole local days, and 'each' needs its start", async () => {
  expect(
    await entryOf({ timeZone: NEW_YORK, activeFrom: '2027-01-02', activeUntil: '2027-01-05' }),
  ).toMatchObject({
    activeFrom: Date.parse('2027-01-02T05:00Z'),
    activeUntil: Date.parse('2027-01-06T05:00Z'),
  });
  expect((await entryOf({}, placing({}, { periods: 'each' }))).problem).toMatch(/^activeFrom is undefined/);
});

test('a store is found by its ID before any label, and by its label in any case', async () => {
  const stores = () => [
    { id: '1', label: 'Müller.example' },
    { id: '2', label: '1' },
  ];
  const find = async (typed) => (await findStores({ stores }, typed, 0, placing())).map(({ id }) => id);
  expect([await find('1'), await find(' MÜLLER.example '), await find('none')]).toEqual([['1'], ['1'], []]);
  expect(await find('müller.example'.normalize('NFD'))).toEqual(['1']);
});
