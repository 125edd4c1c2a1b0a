import { defineJob } from 'daywheel';
import { testJob } from 'daywheel/testing';
import { cronAdvice } from '../../workflows/schedule/cron-advice.ts';
import { periodAt, periodOrdinal } from '../../workflows/schedule/periods.ts';
import { describeSchedule, scheduleFromText } from '../../workflows/schedule/schedule.ts';
import { listStores, lookUpStores } from '../../workflows/sources/store-source.ts';
import { placing, schedule } from './placing.ts';

const run = ({ period, since, until }) => ({ id: period.id, since: since?.toJSON(), until: until.toJSON() });
const job = defineJob({ stores: () => ['a'], run });
const billing = defineJob({ stores: () => [], periods: 'each', firstPeriod: '2026-01-01', run });
const played = async (options, store, from, to, played = job) =>
  (await testJob(played, options).play({ id: 'a', ...store }, { from, to })).map(({ result }) => result);
const idsOf = async (...args) => (await played(...args)).map(({ id }) => id);

/** The store's schedule in words, or its problem, in a job with these fields. */
async function wordsOf(fields, ofJob = {}, options = {}) {
  const context = placing(ofJob, options);
  const [entry] = await lookUpStores({ stores: () => [{ id: 'a', ...fields }] }, ['a'], 0, context);
  return entry.problem ?? describeSchedule(entry.schedule ?? context.schedule);
}

test.each([
  [
    { every: 'year', anchor: '2024-02-29' },
    '2027-01-01',
    '2029-12-31',
    '2027-02-28/P1Y 2028-02-29/P1Y 2029-02-28/P1Y',
  ],
  [
    { every: 'quarter', anchor: '2026-08-31' },
    '2027-01-01',
    '2027-09-01',
    '2027-02-28/P3M 2027-05-31/P3M 2027-08-31/P3M',
  ],
  [
    { every: 'month', anchor: '2028-01-31' },
    '2028-02-01',
    '2028-04-30',
    '2028-02-29/P1M 2028-03-31/P1M 2028-04-30/P1M',
  ],
  [{ every: 'quarter' }, '2027-01-02', '2027-07-01', '2027-04-01/P3M 2027-07-01/P3M'],
  // 2026 has 53 weeks, so counting odd and even weeks would go wrong here.
  [
    { every: '2 weeks', anchor: '2027-03-03' },
    '2026-12-20',
    '2027-01-21',
    '2026-12-23/P14D 2027-01-06/P14D 2027-01-20/P14D',
  ],
  [{ every: '12 hours' }, '2027-01-04', '2027-01-04', '2027-01-04T00Z/PT12H 2027-01-04T12Z/PT12H'],
  [
    { every: '5 hours', anchor: '2027-01-04' },
    '2027-01-04',
    '2027-01-04T09:59Z',
    '2027-01-04T00Z/PT5H 2027-01-04T05Z/PT5H',
  ],
])('%j runs the same periods on the job and on a store', async (fields, from, to, ids) => {
  expect(await idsOf(fields, {}, from, to)).toEqual(ids.split(' '));
  expect(await idsOf({}, fields, from, to)).toEqual(ids.split(' '));
});

test("under 'each' a yearly store is billed once its year has ended", async () => {
  const store = { every: 'year', anchor: '2026-03-15', activeFrom: '2026-03-15' };
  expect(await idsOf({}, store, '2027-03-13', '2027-03-14', billing)).toEqual([]);
  expect(await idsOf({}, store, '2027-03-13', '2027-03-17', billing)).toEqual(['2026-03-15/P1Y']);
});

test.each([
  ['Asia/Singapore', '04:10'],
  ['America/Los_Angeles', '16:30'],
])("weekdays are those of %s, and Monday's window covers the weekend", async (timeZone, at) => {
  const runs = await played({ onlyOn: 'weekdays', at }, { timeZone }, '2027-01-07T12:00Z', '2027-01-13');
  const monday = runs.findIndex(({ id }) => id === '2027-01-11');
  expect([runs[monday - 1].id, runs[monday].since]).toEqual(['2027-01-08', runs[monday - 1].until]);
});

test("onlyOn is refused under 'each', on the job and on a store", async () => {
  await expect(testJob(billing, { onlyOn: 'weekdays' }).stores()).rejects.toThrow(
    'Remove onlyOn from StoreJob',
  );
  expect(await wordsOf({ onlyOn: 'weekdays', activeFrom: '2027-01-01' }, {}, { periods: 'each' })).toMatch(
    /^periods is 'each'.*the store's onlyOn/,
  );
});

test.each([
  [{ every: 'month' }, { anchor: '2027-03-15' }, 'every month on day 15, UTC'],
  [{ every: 'month', anchor: '2027-03-15' }, { dayOfMonth: 2 }, 'every month on day 2, UTC'],
  [{ every: 'month', anchor: '2027-03-15' }, { every: 'year' }, 'every year on day 15 of March, UTC'],
  [{ every: 'week', dayOfWeek: 1 }, { every: '2 weeks', anchor: '2027-01-08' }, /^every 2 weeks on Friday/],
  [{ every: '2 weeks', anchor: '2027-01-08' }, { dayOfWeek: 1 }, /^dayOfWeek is 1\. But anchor/],
  [{ onlyOn: 'weekdays' }, { onlyOn: [] }, 'every day on weekdays, UTC'],
  [{ onlyOn: 'weekdays' }, { onlyOn: 'mon-sun' }, 'every day, UTC'],
  [{ onlyOn: 'weekdays' }, { every: 'week' }, 'every week, UTC'],
  [{}, { every: 'day', dayOfMonth: 0, dayOfWeek: 'never', anchor: 7 }, 'every day, UTC'],
  [{}, { every: null, dayOfWeek: 'friday' }, 'every day, UTC'],
  [{}, { dayOfMonth: 0 }, 'every day, UTC'],
  [{ every: 'hour' }, { at: '08:00' }, /^at is '08:00'\. Only periods of whole days/],
  [{ every: 'month' }, { onlyOn: 'weekdays' }, /^onlyOn is 'weekdays'\. Only periods of up to a day/],
])('in a job with %j, a store with %j gives %s', async (ofJob, fields, expected) => {
  expect(await wordsOf(fields, ofJob)).toMatch(expected);
});

test('testJob refuses a day that no period could use, in its options and on a store', async () => {
  expect(() => testJob(job, { dayOfWeek: 'monday' })).toThrow("dayOfWeek is 'monday'. Set every: 'week'");
  await expect(testJob(job).run({ id: 'a', dayOfWeek: 'monday' })).rejects.toThrow("Set every: 'week'");
});

test('very many stores whose anchors all differ get the right schedules, and share them', async () => {
  const stores = Array.from({ length: 101_000 }, (_, id) => ({
    id,
    every: 'month',
    anchor: new Date(Date.UTC(2027, 0, 1 + (id % 28), 1) + id),
  }));
  const all = { bucket: 0, buckets: 1 };
  const { stores: found } = await listStores({ stores: () => stores }, all, 0, placing());
  expect(found.filter(({ id, schedule }) => schedule.dayOfMonth === 1 + (id % 28)).length).toBe(101_000);
  expect(new Set(found.map(({ schedule }) => schedule)).size).toBe(28);
});

test("an anchor that is an instant is on the store's own date, and one that may be either is not guessed at", async () => {
  const yearly = (anchor, timeZone) => wordsOf({ every: 'year', anchor, timeZone });
  expect(await yearly(new Date('2027-03-15T02:00Z'), 'America/Denver')).toMatch('day 14 of March');
  expect(await yearly('2027-03-15T00:00Z', 'America/Denver')).toMatch('day 14 of March');
  expect(await yearly(new Date('2027-03-15'), 'Asia/Tokyo')).toMatch('day 15 of March');
  expect(await yearly(new Date('2027-03-15'), 'America/Denver')).toMatch(
    "'2027-03-15' for the date, or '2027-03-15T00:00:00.000Z' for the instant",
  );
});

test('CET has summer time, and a stored zone that this Node lacks gives the cause', async () => {
  const [july] = await played({ at: '08:00', timeZone: 'CET' }, {}, '2027-07-01', '2027-07-01');
  expect(july.until).toBe('2027-07-01T06:00:00.000Z');
  expect(() => periodAt(scheduleFromText('24h America/Not_Yet'), 0)).toThrow(
    /Not_Yet\. Node .* no such zone/,
  );
});

test.each([
  ['2027-01-15/P1M', 'm15', 684],
  ['2027-02-15/P3M', '3m15+1', 228],
  ['2027-03-15/P1Y', '12m15+2', 57],
  ['2027-01-08/P7D', '168h96', 2975],
])('the ledger keeps %s in the series %s', (id, series, index) => {
  expect(periodOrdinal(id)).toEqual({ series, index });
});

test.each([
  ['30 8 * * *', "every: 'day', at: '08:30'"],
  ['0 8 * * MON,THU', "every: 'day', at: '08:00', onlyOn: ['monday', 'thursday']"],
  ['0 20 23 * * 7', "every: 'week', dayOfWeek: 'sunday', at: '23:20'"],
  ['cron(0 8 ? * 2-6 *)', "every: 'day', at: '08:00', onlyOn: 'weekdays'"],
  ['0 0 12 ? * 1-2 *', "every: 'day', at: '12:00', onlyOn: ['monday', 'sunday']"],
  ['0 0,12 * * 1-5', "every: '12 hours', onlyOn: 'weekdays'"],
  ['@hourly', "every: 'hour'"],
  ['cron(0 6 L * ? *)', "every: 'month', dayOfMonth: 31, at: '06:00'"],
  ['0 0 1 */3 *', "every: 'quarter', dayOfMonth: 1, at: '00:00'"],
  ['0 9 15 mar *', "every: 'year', anchor: '2028-03-15', dayOfMonth: 15, at: '09:00'"],
])('the cron expression %s is refused in favour of %s', (cron, fields) => {
  expect(() => schedule({ every: cron })).toThrow(`Daywheel takes no cron expressions. Use ${fields}.`);
});

test.each([
  '*/5 * * * *',
  '30 1 1,15 * *',
  '0 */5 * * *',
  '0 8 1 * 1',
  '0 0 12 ? * 1-5',
  '0 8 * * 5#3',
  '0 25 * * *',
])('no fields are offered for %s', (cron) =>
  expect(cronAdvice(cron)).toMatch('knows no fields that say the same'),
);
