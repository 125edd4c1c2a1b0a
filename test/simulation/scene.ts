import type { DeployedJob } from '../../client/aws/deployed-job.ts';
import { readHistory, readRecord } from '../../ledger/store/read-record.ts';
import type { RunContext } from '../../workflows/job/job.ts';
import { DAY } from '../../workflows/schedule/slots.ts';
import { Chance } from './world/chance.ts';
import { Machine } from './world/machine.ts';
import { deployedJob } from './world/operator.ts';
import { World, type WorldOptions } from './world/world.ts';

export const TODAY = Date.parse('2027-01-04T00:00:00Z');

export function storeIds(count: number) {
  const chance = new Chance('stores');
  return Array.from({ length: count }, () => chance.uuid());
}

/** A deployed job for one directed test. It has one bucket unless the test says otherwise. */
export function scene({ run, settings, ...options }: WorldOptions) {
  const calls: (RunContext & { time: number })[] = [];
  const world: World = new World({
    ...options,
    settings: { buckets: 1, ...settings },
    run(context, invocation) {
      calls.push({ ...context, time: world.clock.now() });
      return run?.(context, invocation);
    },
  });
  const machine = new Machine(world);
  return {
    world,
    machine,
    calls,
    callsOf: (id: string) => calls.filter(({ storeId }) => storeId === id),
    runSlot: async (input = {}) => {
      const arn = await machine.start(input);
      return { arn, ...(await machine.end(arn)) };
    },
    /** Delivers each tick of the schedule from `from` up to `to`, on time. */
    tickThrough: async (from: number, to: number) => {
      const length = DAY / world.settings.buckets;
      for (let time = Math.ceil(from / length) * length; time < to; time += length) {
        await world.clock.run({ time });
        await machine.tick(time);
      }
      await world.clock.run();
    },
    /** Lets time pass until one of the client's operations has ended. */
    operate: <Result>(operation: (job: DeployedJob) => Promise<Result>) =>
      world.clock.until(operation(deployedJob(machine))),
    record: (id: string) => readRecord(world.direct, id),
    /** The store's run in a period, wherever the ledger keeps it. */
    runOf: async (id: string, period = '2027-01-04') =>
      (await readHistory(world.direct, id)).record.runs.find((run) => run.period.id === period),
  };
}
