import type { Usage } from '../../../client/views/cost/bill.ts';
import { ASSUMED } from '../../../client/views/cost/estimate.ts';
import { defaultSettings } from '../../../workflows/job/settings.ts';
import { DAY, HOUR, SECOND } from '../../../workflows/schedule/slots.ts';
import { scene, TODAY } from '../../simulation/scene.ts';
import { storeIds } from './fleet.ts';

/** Packs are sized by time, so one store of this many seconds stands for as many stores of one second. */
const SECONDS = 35;

/**
 * What the state machine and the invocations come to in three days of a job, on the simulation's clock. A day of
 * backlog would take a day on the embedded runtime. Each store's own reads and writes are the same on any such day.
 */
export async function simulateDays(
  storesADay: number,
): Promise<Record<'healthy' | 'backlog' | 'allAtOnce', Usage>> {
  const { world, machine, tickThrough } = scene({
    stores: storeIds(Math.round(storesADay / SECONDS)),
    settings: { buckets: 24, concurrency: 1000, catchUp: false },
    run: (_, invocation) => invocation.sleep(SECONDS * SECOND),
  });
  let invocations = 0;
  world.on('invoked', () => invocations++);
  const count = async (concurrency: number, play: () => Promise<void>): Promise<Usage> => {
    world.settings = { ...world.settings, concurrency };
    machine.define();
    const before = machine.states.usage().transitions;
    invocations = 0;
    await play();
    const failed = await machine.executions('FAILED');
    if (failed.length > 0) throw new Error(`${failed.length} simulated slots failed.`);
    const logBytes = invocations * (ASSUMED.logBytesPerInvocation + ASSUMED.logBytesPerTask);
    return { transitions: machine.states.usage().transitions - before, invocations, logBytes };
  };
  const day = (number: number) => () => tickThrough(TODAY + number * DAY, TODAY + (number + 1) * DAY);
  const { concurrency } = defaultSettings('');

  // The first day only tells how long each store takes.
  await day(0)();
  return {
    healthy: await count(15, day(1)),
    backlog: await count(concurrency, day(2)),
    // The day's 24 slots start together at its end, as in an impatient backfill.
    allAtOnce: await count(concurrency, async () => {
      await world.clock.run({ time: TODAY + 4 * DAY });
      for (let hour = 0; hour < 24; hour++) await machine.tick(TODAY + 3 * DAY + hour * HOUR);
      await world.clock.run();
    }),
  };
}
