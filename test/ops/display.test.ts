import { drawGrid } from '../../ops/cli/grid.ts';
import { LogPrinter } from '../../ops/cli/logs.ts';
import { dollarsFor } from '../../client/views/cost/bill.ts';
import { monthlyUsage } from '../../client/views/cost/estimate.ts';
import { quotaPacer } from '../../client/aws/quotas.ts';
import { defaultSettings } from '../../workflows/job/settings.ts';
import { DAY, HOUR, isSchedulable } from '../../workflows/schedule/slots.ts';

const row = (every, buckets, states = {}) => ({
  start: '2027-01-04T00:00:00Z',
  every,
  buckets,
  slots: Array.from({ length: buckets }, (_, bucket) => ({
    bucket,
    state: states[bucket] ?? 'green',
    stores: 1,
  })),
});
const counts = { green: 0, red: 0, running: 0, paused: 0, missed: 0 };
const draw = (...periods) => drawGrid({ ...periods.at(-1), counts, periods }, 80, (_, text) => text);

describe('the grid', () => {
  test('tells the states apart without colour, under their hours', () => {
    const [ruler, marks] = draw(row(DAY, 24, { 2: 'red', 4: 'missed', 6: 'paused', 22: 'running' }));
    expect(ruler).toBe('UTC         00  02  04  06  08  10  12  14  16  18  20  22');
    expect(marks).toBe('2027-01-04  . . X . ? . = . . . . . . . . . . . . . . . > .  24 stores');
  });

  test('fits 80 columns at every cadence, and never hides a red slot', () => {
    for (const every of [HOUR, 5 * HOUR, DAY, 2 * DAY, 7 * DAY]) {
      for (let buckets = 1; buckets <= 10_080; buckets++) {
        if (!isSchedulable({ every, buckets })) continue;
        const [ruler, marks] = draw(row(every, buckets, { [buckets - 2]: 'missed', [buckets - 1]: 'red' }));
        expect(Math.max(ruler.length, marks.length)).toBeLessThanOrEqual(80);
        expect(marks.match(/X/g)).toHaveLength(1);
        expect(ruler).toMatch(/^UTC +(00|:00|Mon|\+0)/);
      }
    }
  });

  test('lines up a period that had another bucket count', () => {
    const [, earlier, current] = draw(row(DAY, 2, { 1: 'red' }), row(DAY, 4));
    expect(earlier).toBe('2027-01-04  .  .  X  X   2 stores in 2 buckets');
    expect(current).toBe('2027-01-04  .  .  .  .   4 stores');
  });
});

test("a chatty job's log is cut short, and does not crowd out its errors", () => {
  const lines = [];
  const printer = new LogPrinter(
    { note: (text) => lines.push(text) },
    { limit: 2, stacks: false, routine: false },
  );
  const log = (entry) => printer.print(JSON.stringify({ level: 'INFO', storeId: 'a', ...entry }));
  log({ message: 'Store succeeded' });
  printer.print(JSON.stringify({ _aws: {}, Ticks: 1 }));
  printer.print('{plain \x1b[2J');
  for (let page = 1; page <= 4; page++) log({ message: 'Synced', page });
  log({ level: 'ERROR', message: 'Store failed', error: { name: 'Error', message: 'no\nway' } });
  printer.close();
  expect(lines).toEqual([
    '  | {plain \\u001b[2J',
    '  | a: Synced page=1',
    '  | a: Store failed (Error: no way)',
    '3 log lines not shown: see .daywheel/logs, or use --verbose.',
  ]);
});

test.each([
  ['pino', { level: 50, time: 1, pid: 2, hostname: 'h', msg: 'it broke' }, 'it broke', 'red'],
  ['pino, with no message', { level: 40, time: 1, shop: 1 }, 'shop=1', 'yellow'],
  [
    'pino, with an error',
    { level: 60, err: { type: 'TypeError', message: 'x' }, msg: 'bad' },
    'bad (TypeError: x)',
    'red',
  ],
  [
    'Bunyan',
    { level: 30, err: { name: 'Error', message: 'x' }, msg: 'seen', v: 0 },
    'seen (Error: x)',
    'dim',
  ],
  ['winston', { level: 'error', message: { code: 7 }, err: 'why' }, '{"code":7} err="why"', 'red'],
])('the log shows a line of %s', (_logger, line, text, colour) => {
  const note = jest.fn();
  new LogPrinter({ note }, { limit: 9, stacks: true, routine: false }).print(JSON.stringify(line));
  expect(note.mock.calls).toEqual([[`  | ${text}`, colour]]);
});

test("the log leaves out the errors by which a task steers its execution, and shows a broken job's", () => {
  const lines = [];
  const printer = new LogPrinter(
    { note: (text) => lines.push(text) },
    { limit: 9, stacks: true, routine: false },
  );
  for (const errorType of ['ShortWait', 'StoreError', 'InvalidJob']) {
    printer.print(`ERROR\tInvoke Error\t${JSON.stringify({ errorType, errorMessage: 'Why', trace: [''] })}`);
  }
  expect(lines).toEqual(['  | Task failed (InvalidJob: Why)']);
});

test("calls use half of an action's quota: its burst at once, and then its refill", async () => {
  let now = 0;
  const pace = quotaPacer({ now: () => now, sleep: async (ms) => void (now += ms) });
  for (let call = 0; call < 100; call++) await pace('DescribeMapRun');
  expect(now).toBe(0);
  for (let call = 0; call < 10; call++) await pace('DescribeMapRun');
  expect(now).toBe(20_000);
  await pace('DescribeExecution');
  expect(now).toBe(20_000);
});

test('a bill is the sum of its services, and parallelism divides the cost of waiting', () => {
  expect(dollarsFor({ transitions: 2e6, invocations: 1e6, writeUnits: 2e6 })).toBeCloseTo(51.45);
  const handlerCost = (parallelism) =>
    dollarsFor(monthlyUsage([40_000], { settings: { ...defaultSettings('a'), parallelism } }, 1).handler);
  expect(handlerCost(1)).toBeCloseTo(194.67, 1);
  expect(handlerCost(20)).toBeCloseTo(194.67 / 20, 1);
});
