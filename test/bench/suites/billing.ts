import assert from 'node:assert/strict';
import { writeUnits } from '../../../local/dynamodb/capacity.ts';
import { defaultSettings } from '../../../workflows/job/settings.ts';
import { DAY, formatTime, slotAt } from '../../../workflows/schedule/slots.ts';
import { scene, TODAY } from '../../simulation/scene.ts';
import type { World } from '../../simulation/world/world.ts';
import { figure, type Row } from '../harness/benchmark.ts';
import { storeIds } from '../harness/fleet.ts';
import { dailyScene, firstTick } from '../harness/past.ts';

/** Some writes come only once in many runs, so every store is counted over this many. */
const DAYS = 40;
const OWED = 31;

/** What a job with `periods: 'each'` writes, and how it catches up. Both are counted on the simulation's clock. */
export async function* billing(): AsyncIterable<Row> {
  for (const [what, steps, limit] of [
    ['', 0, 2.5],
    [', with one step in once', 1, 4.5],
  ] as const) {
    const units = await writesForARun(steps);
    const total = units.table + units.index;
    yield {
      what: `Write units for a healthy daily run under 'each'${what}`,
      target: `at most ${limit}`,
      result: figure(total, 2),
      met: total <= limit,
      figures: units,
    };
  }
  const { invocations, transitions } = await catchUp();
  yield {
    what: `Invocations that run a store's ${OWED} owed periods`,
    target: 'one',
    result: `${invocations}, in an execution of ${transitions} transitions`,
    met: invocations === 1,
    figures: { invocations, transitions },
  };
}

/** The stores have a UUID and a full history. What a slot writes whatever its size is left out. */
async function writesForARun(steps: number): Promise<{ table: number; index: number }> {
  const settings = defaultSettings('billing');
  const slot = slotAt(TODAY, settings);
  const first = firstTick(settings, slot);
  const options = {
    features: { firstPeriod: formatTime(first).slice(0, 10), steps },
  };
  const { worlds, stores, playUntil } = dailyScene(settings, slot, options, first);
  const [world] = worlds;
  await playUntil(TODAY);
  const units = meterWrites(world);
  let succeeded = 0;
  world.on('published', ({ StoresSucceeded = 0 }) => (succeeded += StoresSucceeded));
  await playUntil(TODAY + DAYS * DAY);
  assert.equal(succeeded, stores.length * DAYS);
  return { table: units.table / succeeded, index: units.index / succeeded };
}

/** Counts the writes in stores' partitions from now on, by the rules that the embedded runtime bills by. */
function meterWrites(world: World): { table: number; index: number } {
  const units = { table: 0, index: 0 };
  world.on('write', (after, _from, before) => {
    if (!after.pk.startsWith('s#')) return;
    units.table += writeUnits(before, world.dynamo.lastWritten as never);
    const [was, is] = [before?.isk?.S, after.isk];
    if (was !== is) units.index += Number(was !== undefined) + Number(is !== undefined);
  });
  // A write whose condition fails is billed too, and so is a delete.
  world.on('request', ({ operation, input, error }) => {
    const isBilled = operation === 'DeleteItem' || (error && /^(Put|Update)Item$/.test(operation));
    if (isBilled && (input.Key ?? input.Item).pk.S.startsWith('s#')) units.table++;
  });
  return units;
}

/** A store whose periods take a second each, so that all of them fit in an invocation. */
async function catchUp(): Promise<{ invocations: number; transitions: number }> {
  const first = TODAY - OWED * DAY;
  const invocations = new Set<string>();
  const { world, machine, calls, runSlot } = scene({
    now: formatTime(first),
    settings: { catchUp: false },
    job: { periods: 'each', firstPeriod: formatTime(first).slice(0, 10) },
    stores: storeIds(1).map((id) => ({ id, activeFrom: formatTime(first) })),
    run: (_, invocation) => (invocations.add(invocation.awsRequestId), invocation.sleep(1000)),
  });
  // The job's first slot notes when it began to bill. Without that, it would halt.
  await runSlot();
  await world.clock.run({ time: TODAY });
  const before = machine.states.usage().transitions;
  const { status, cause } = await runSlot();
  assert.equal(status, 'SUCCEEDED', cause);
  assert.equal(new Set(calls.map(({ period }) => period.id)).size, OWED);
  return { invocations: invocations.size, transitions: machine.states.usage().transitions - before };
}
