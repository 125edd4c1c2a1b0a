import { until } from '../workflow/deploy.ts';
import { at, daywheel, storesAt, useJob } from './command.ts';

const job = useJob();
const UUID = '0b0e7f3c-aaaa-4bbb-8ccc-123456789abc';
const statesOf = (status) => status.periods.flatMap(({ slots }) => slots.map(({ state }) => state));

test('a red slot is shown, explained and redriven, and only its failed stores run again', async () => {
  const [a, b, c, d, e] = storesAt(6, 5);
  const byStore = {
    [a]: ['throw', `HTTP 503 for ${a}, request 7f3a9c`],
    [b]: ['throw', `HTTP 503 for ${b}, request 11d0e2`],
    [c]: ['throw', `HTTP 401 for ${c}, request 99aa01`],
    [d]: 'skip',
  };
  job.script({ stores: [a, b, c, d, e], byStore });

  const run = await daywheel(`run --at ${at(1, 7)} --yes --json`);
  expect(run).toMatchObject({ code: 1, json: { succeeded: 1, skipped: 1, failed: 3, alreadyDone: 0 } });
  expect(run.json.slots).toMatchObject([{ slot: at(1, 6), state: 'red', error: { name: 'StoresFailed' } }]);
  expect((await daywheel('status test')).stdout).toMatch(
    new RegExp(`^${at(1).slice(0, 10)} +X +3 of 5 failed$`, 'm'),
  );
  expect((await daywheel('status --json')).json.jobs).toMatchObject([{ job: 'test', counts: { red: 1 } }]);

  const failures = await daywheel('failures --json');
  expect(failures.code).toBe(1);
  expect(failures.json.groups.map(({ stores }) => stores.map(({ storeId }) => storeId).sort())).toEqual([
    [a, b],
    [c],
  ]);
  expect(failures.json.groups[1].stores[0].url).toMatch(
    /^https:.*console\.aws\.amazon\.com.*daywheel-test%2Fstores:/,
  );
  expect((await daywheel(`history --store ${c} --json`)).json.runs).toMatchObject([
    { outcome: 'failed', attempts: 1, until: at(1, 6), error: { message: byStore[c][1] } },
  ]);

  job.script({ stores: [a, b, c, d, e] });
  expect((await daywheel(`run --store ${c} --at ${at(1, 7)}`)).code).toBe(0);
  expect((await daywheel('failures --json')).json.failed).toBe(2);

  job.forgetCalls();
  const redrive = await daywheel('redrive --yes --json');
  expect(redrive).toMatchObject({ code: 0, json: { succeeded: 4, skipped: 1, failed: 0, alreadyDone: 3 } });
  expect(redrive.json.slots[0].executionArn).toBe(run.json.slots[0].executionArn);
  expect(job.called()).toEqual([a, b]);
  expect((await daywheel('failures')).code).toBe(0);
  expect((await daywheel('redrive')).stdout).toBe('test has no red slot to redrive.\n');
});

test('a bulk write says where and how much, and starts nothing without a yes', async () => {
  job.script({ stores: storesAt(0, 2) });
  const line = `run --at ${at(1)}`;
  const { account, region } = job.runtime;

  const unasked = await daywheel(line);
  expect(unasked.code).toBe(2);
  expect(unasked.stderr).toMatch(
    new RegExp(`Account ${account}, Region ${region}, job test: .*2 stores.*\n.*--yes`),
  );
  expect((await daywheel(line, { answer: '\r' })).code).toBe(1);
  expect((await daywheel(line, { answer: '\x03' })).code).toBe(1);
  expect((await daywheel(`${line} --dry-run --json`)).json).toMatchObject({ stores: 2, slots: [at(1)] });
  expect((await daywheel('stop')).code).toBe(2);
  expect((await daywheel('status test --json')).json.pausedAt).toBeUndefined();
  expect(job.runtime.usage().executions).toBe(0);

  expect((await daywheel(line, { answer: 'Y\r' })).code).toBe(0);
  expect(job.called()).toEqual(storesAt(0, 2));
});

test('one store is found in capitals, runs once, and runs again only when forced', async () => {
  job.script({ stores: [UUID], otherwise: ['return', { rows: 3 }] });
  const line = ['run', '--store', ` ${UUID.toUpperCase()}`, '--at', at(1, 23)];
  expect((await daywheel(line)).stdout).toContain(`${UUID} succeeded`);
  expect((await daywheel(line)).stdout).toContain('had already succeeded');
  expect(job.called()).toEqual([UUID]);
  await daywheel([...line, '--force']);
  expect(job.called()).toEqual([UUID, UUID]);

  const history = await daywheel(`history --store ${UUID.toUpperCase()} --json`);
  expect(history.json).toMatchObject({
    storeId: UUID,
    runs: [{ outcome: 'succeeded', result: { rows: 3 } }],
  });
  expect(await daywheel('run --store nobody')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"nobody"'),
  });
  expect((await daywheel('redrive --dry-run --json')).json.slots).toEqual([]);
});

test('a backfill covers both of its ends with windows that meet, and a forced one goes on where it was cut off', async () => {
  const stores = [0, 6, 12, 18].flatMap((hour) => storesAt(hour, 1));
  job.script({ stores });
  const day = at(1).slice(0, 10);
  const first = await daywheel(`backfill --from ${at(2, 19)} --to ${day} --parallel 5 --yes --json`);
  expect(first.json.slots.map(({ slot }) => slot)).toEqual([
    at(2, 18),
    at(1),
    at(1, 6),
    at(1, 12),
    at(1, 18),
  ]);
  expect((await daywheel(`history --store ${stores[3]} --json`)).json.runs).toMatchObject([
    { since: at(2, 18), until: at(1, 18) },
    { until: at(2, 18) },
  ]);

  job.forgetCalls();
  job.script({ stores, byStore: { [stores[1]]: 'holdUntilRescripted' } });
  const interrupt = new AbortController();
  const cutOff = daywheel(`backfill --from ${day} --to ${day} --force --parallel 1 --yes`, interrupt);
  await until(() => job.called().length === 2);
  interrupt.abort();
  const { code, stderr } = await cutOff;
  expect(code).toBe(130);
  job.script({ stores });
  await until(async () => (await job.ledger(stores[1])).status === 'succeeded');
  expect(job.called()).toHaveLength(2);

  const [, goOn] = /To go on: daywheel (.*)/.exec(stderr);
  expect((await daywheel(`${goOn} --yes --json`)).json).toMatchObject({ succeeded: 4, alreadyDone: 2 });
  expect(job.called()).toEqual(stores.toSorted());
});

test('a paused job starts nothing, and resuming names the slots that were passed over', async () => {
  job.script({ stores: storesAt(6, 1) });
  expect((await daywheel('pause --json')).json.changed).toBe(true);
  await Promise.all([job.tick(at(1, 6)), job.tick(at(1, 12))]);
  for (const line of ['run --yes', 'run --store a', 'redrive --yes']) {
    expect(await daywheel(line)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('daywheel resume test'),
    });
  }
  expect(job.runtime.usage().executions).toBe(2);
  expect((await daywheel('status test --json')).json.counts.paused).toBe(2);

  const [, backfill] = /To run them now: daywheel (.*)/.exec((await daywheel('resume')).stdout);
  expect((await daywheel(`${backfill} --yes --json`)).json.slots.slice(0, 2)).toMatchObject([
    { slot: at(1, 6), succeeded: 1 },
    { slot: at(1, 12), succeeded: 0 },
  ]);
});

test('a running slot shows its failures so far, and once stopped is red until a redrive finishes it', async () => {
  const stores = storesAt(0, 3);
  job.script({ stores, byStore: { [stores[1]]: 'holdUntilRescripted' }, otherwise: 'throw' });
  await job.start({ at: at(1) });
  await until(async () => job.called().length === 3 && (await daywheel('failures --json')).json.failed === 2);
  const [status, stop] = await Promise.all([
    daywheel('status test --json'),
    daywheel('stop --dry-run --json'),
  ]);
  expect(statesOf(status.json)).toEqual(['running']);
  expect(stop.json.stores).toBe(3);
  expect((await daywheel('stop --yes --json')).json.aborted).toHaveLength(1);
  expect(statesOf((await daywheel('status test --json')).json)).toEqual(['red']);
  expect((await daywheel('failures --json')).json.slots).toMatchObject([{ error: { name: 'Stopped' } }]);

  job.script({ stores });
  job.forgetCalls();
  await daywheel('resume');
  expect(await daywheel('redrive --yes --json')).toMatchObject({ code: 0, json: { succeeded: 3 } });
  expect(job.called()).toEqual([stores[0], stores[2]]);
});

test("a store's ID and error cannot drive the terminal, in text or in JSON", async () => {
  const hostile = 'a\x1b]0;title\x07\u202e\x9b2J\nNo failures';
  job.script({ stores: [hostile], otherwise: ['throw', `\x1b[2J\r${hostile}`] });
  const day = at(1).slice(0, 10);
  const outputs = [await daywheel(`backfill --from ${day} --to ${day} --yes`)];
  for (const line of [['failures'], ['history', '--store', hostile], ['audit'], ['failures', '--json']]) {
    outputs.push(await daywheel(line));
  }
  for (const { stdout, stderr } of outputs) {
    expect(stdout).toContain('\\u001b]0;title');
    expect((stdout + stderr).replaceAll('\n', '')).toMatch(/^[ -~…]*$/);
    expect(stdout).not.toMatch(/^No failures/m);
  }
  expect(outputs.at(-1).json.groups[0].stores[0].storeId).toBe(hostile);
});

test('each mistake gets one line that names it, and starts nothing', async () => {
  const mistakes = {
    'status nope': 'no job "nope" in this account in us-east-1. Its jobs are: test',
    'run --at 01/02/2027': '--at is "01/02/2027"',
    'redrive --at 2027-01-02T07:00+99:99': 'no time zone has that offset',
    'run --store a --at 2027-01-02T07:00+01:60': 'no time zone has that offset',
    'run --at 2999-01-01': 'in the future',
    'run --store a --at 2999-01-01': 'in the future',
    [`run --at ${at(60)}`]: 'The oldest that can run is',
    [`backfill --from ${at(1)} --to ${at(2)}`]: 'Swap them',
    'backfill --from 2027-01-01': '--to',
    'redrive --parallel 0': 'from 1 to 20',
    'history --store ': 'empty',
    'status --local --profile prod': 'cannot be used with',
    frob: "unknown command 'frob'",
  };
  for (const [line, message] of Object.entries(mistakes)) {
    const { code, stderr, json } = await daywheel(`${line} --json`);
    expect({ line, code, lines: stderr.trimEnd().split('\n') }).toEqual({
      line,
      code: 2,
      lines: [json.error],
    });
    expect(json.error).toContain(message);
  }
  expect(job.runtime.usage().executions).toBe(0);

  process.env.AWS_ACCESS_KEY_ID = job.runtime.credentialsFor('JobScheduleRole').accessKeyId;
  expect(await daywheel('failures')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^A permission is missing: .*states:ListStateMachines.*grantOperate.*\n$/),
  });
});

test('rerun, erase and skip say what they would do, and do it only after a yes', async () => {
  const [id] = storesAt(0, 1);
  job.script({ stores: [{ id, label: 'Acme Ltd' }] });
  await job.run({ at: at(1) });
  const [{ codeVersion }] = (await daywheel(['history', '--store', 'ACME ltd', '--json'])).json.runs;
  const rerun = `rerun --code ${codeVersion}`;
  expect((await daywheel(`${rerun} --dry-run --json`)).json).toMatchObject({ runs: 1, stores: 1 });
  expect((await daywheel(rerun)).code).toBe(2);
  expect(await daywheel('rerun --code other --yes')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('No run'),
  });
  expect(job.called()).toEqual([id]);
  expect((await daywheel(`${rerun} --yes`)).code).toBe(0);
  expect(job.called()).toEqual([id, id]);

  expect((await daywheel(`skip --store ${id} --period 2027-01-01 --yes`)).stderr).toContain(
    "periods: 'each'",
  );
  expect((await daywheel(`run --store ${id} --now`)).stderr).toContain('onDemand');

  const erase = ['erase', '--store', 'acme ltd'];
  expect((await daywheel([...erase, '--yes'])).stderr).toContain('still among the stores');
  job.script({ stores: [] });
  expect((await daywheel([...erase, '--dry-run'])).stdout).toContain('Would erase');
  expect((await daywheel(erase)).code).toBe(2);
  expect(await job.ledger(id)).toBeDefined();
  expect((await daywheel([...erase, '--yes'])).stdout).toMatch(/^Erased .*\nLeft to expire:/);
  expect(await job.ledger(id)).toBeUndefined();
});

test('status gives the reason for the present pause, and not for an earlier one', async () => {
  await daywheel(['pause', '--reason', 'Moving the database']);
  expect((await daywheel('status test')).stdout).toContain('Paused because: Moving the database');
  await daywheel('resume');
  await daywheel('pause');
  expect((await daywheel('status test --json')).json.pauseReason).toBeUndefined();
});

test('a backfill prints no line for a slot with no stores, and still counts it', async () => {
  job.script({ stores: storesAt(6, 1) });
  const { stdout } = await daywheel(`backfill --from ${at(1)} --to ${at(1, 12)} --yes`);
  expect(stdout.trim().split('\n')).toEqual([
    expect.stringMatching(/06:00.* green +1 succeeded/),
    expect.stringContaining('3 slots, all green: 1 succeeded'),
  ]);
});
