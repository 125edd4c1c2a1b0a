import assert from 'node:assert/strict';
import { firstChildFailure } from '../../tasks/shared/child-failures.ts';
import type { RoundState } from '../../tasks/shared/round-state.ts';
import type { Driver, Ended } from './driver.ts';
import { ROSTERS } from './rosters.ts';

/** One behaviour of AWS that the design rests on. */
export interface Check {
  readonly title: string;
  /** It cannot be shown on the embedded runtime, or without reserved concurrency. */
  readonly needs?: 'AWS' | 'reserved concurrency';
  /** May give a measurement, in words. */
  run(driver: Driver): Promise<string | void>;
}

interface Probe {
  readonly ownItem: string;
  readonly otherItem: string;
  readonly otherFolder: string;
  readonly node: string;
  readonly certificates: boolean;
}

/** With no error, the execution must have succeeded. */
export function assertEnded({ status, error, cause }: Ended, expected?: string): void {
  const message = `The execution ended as ${status}, with ${error}: ${cause}`;
  assert.deepEqual([status, error], [expected ? 'FAILED' : 'SUCCEEDED', expected], message);
}

async function probe(driver: Driver): Promise<Probe> {
  assertEnded(await driver.run('probe'));
  return (await driver.ledger('probe'))?.result as Probe;
}

export const CHECKS: Check[] = [
  {
    title: 'A redrive goes round again from Review results, and runs only the failed store',
    async run(driver) {
      const red = await driver.run('redrive');
      assertEnded(red, 'StoresFailed');
      assert.match(red.cause ?? '', /1 of 3 stores failed.*mends/);
      const before = await driver.ledger('fine-1');

      const green = await driver.redrive(red);
      assertEnded(green);
      const sizes = (await driver.mapRuns(green)).map(({ itemCounts }) => itemCounts?.total);
      assert.deepEqual(sizes, [3, 1]);
      assert.equal((await driver.ledger('mends'))?.outcome, 'succeeded');
      assert.deepEqual(await driver.ledger('fine-1'), before);
    },
  },
  {
    title: 'At 100% tolerance the Map succeeds though every child fails',
    async run(driver) {
      const red = await driver.run('allFail');
      assertEnded(red, 'StoresFailed');
      const [mapRun] = await driver.mapRuns(red);
      const { failed, aborted, pending } = mapRun?.itemCounts ?? {};
      assert.deepEqual([mapRun?.status, failed, aborted, pending], ['SUCCEEDED', 3, 0, 0]);
    },
  },
  {
    title: "The Map's output names a manifest, which leads to the children's errors",
    async run(driver) {
      const history = await driver.history((await driver.run('allFail')).executionArn);
      const exit = history.find(({ type }) => type === 'MapStateExited');
      const state = JSON.parse(exit?.stateExitedEventDetails?.output ?? '{}') as RoundState;
      const failure = await firstChildFailure(driver.job.files, state);
      assert.equal(failure?.name, 'StoreFailed');
      assert.match(failure.message, /This store always fails/);
    },
  },
  {
    title: 'A timeout and an exit have their expected names, and name the request that died',
    async run(driver) {
      const red = await driver.run('deaths');
      assertEnded(red, 'StoresFailed');
      const errors = await driver.childErrors(red);
      for (const [storeId, name] of Object.entries({
        spins: 'Sandbox.Timedout',
        exits: 'Runtime.ExitError',
      })) {
        const { cause = `No ${name} among ${JSON.stringify(errors)}` } =
          errors.find(({ error }) => error === name) ?? {};
        assert.match(cause, /RequestId: [0-9a-f-]{36}/);
        // Record failure keeps this error only when the request ID is the one in the store's lease.
        assert.equal((await driver.ledger(storeId))?.error?.name, name);
      }
    },
  },
  {
    title: 'Overlapping executions are throttled at the reservation, which costs no attempt',
    needs: 'reserved concurrency',
    async run(driver) {
      const both = await Promise.all([driver.run('crowded'), driver.run('crowdedToo')]);
      for (const execution of both) assertEnded(execution);
      const errors = (await Promise.all(both.map((execution) => driver.childErrors(execution)))).flat();
      assert.deepEqual(
        new Set(errors.map(({ error }) => error)),
        new Set(['Lambda.TooManyRequestsException']),
      );
      for (const storeId of [...ROSTERS.crowded, ...ROSTERS.crowdedToo]) {
        assert.equal((await driver.ledger(storeId))?.attempts, 1);
      }
    },
  },
  {
    title: 'A tick starts an execution of its own state machine for a missed slot',
    async run(driver) {
      assertEnded(await driver.run('firstTick', 'schedule'));
      assertEnded(await driver.run('laterTick', 'schedule'));
      const caughtUp = await driver.find(driver.job.stateMachineArn, 'catch-up-');
      assertEnded(caughtUp);
      assert.equal(JSON.parse(caughtUp.input ?? '').at, driver.timeOf('missed'));
      assert.equal((await driver.ledger('fine-3'))?.outcome, 'succeeded');
    },
  },
  {
    title: "IAM lets the job's code write its own kinds of item and folder, and no others",
    async run(driver) {
      const { ownItem, otherItem, otherFolder } = await probe(driver);
      assert.deepEqual(
        [ownItem, otherItem, otherFolder],
        ['allowed', 'AccessDeniedException', 'AccessDenied'],
      );
    },
  },
  {
    title: 'The schedule takes its role, and passes the scheduled time',
    async run(driver) {
      const tick = await driver.find(`${driver.job.stateMachineArn}-ticking`);
      assertEnded(tick);
      assert.match(tick.input ?? '', /"at":"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"/);
    },
  },
  {
    title: "The bundle runs on Node 24, beside Amazon's certificates",
    needs: 'AWS',
    async run(driver) {
      const { node, certificates } = await probe(driver);
      assert.match(node, /^v24\./);
      assert.ok(certificates, 'There is no /var/runtime/ca-cert.pem.');
    },
  },
];
