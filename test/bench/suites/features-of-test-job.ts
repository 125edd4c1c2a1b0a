import assert from 'node:assert/strict';
import { testJob } from '../../../testing/index.ts';
import { DAY, formatTime } from '../../../workflows/schedule/slots.ts';
import { timed } from '../harness/benchmark.ts';
import { storeIds } from '../harness/fleet.ts';
import type { Taken } from '../harness/growth.ts';
import { jobWith } from '../jobs/features.ts';

const FIRST = '2026-01-01';

/** `testJob`'s calls, for this many stores or days. */
export async function timeTestJob(count: number): Promise<Map<string, Taken>> {
  const taken = new Map<string, Taken>();
  const time = async (what: string, work: () => unknown) =>
    taken.set(`testJob: ${what}`, { ms: await timed(work) });
  const ids = storeIds(count);
  const stores = () => ids;
  const test = testJob(
    { stores, ...jobWith({ around: true, throttle: 'shopify' }) },
    { rateLimits: ['shopify'] },
  );
  await time('run, with around and a named rate limit', async () => {
    for (const id of ids) assert.equal((await test.run(id, { at: FIRST })).status, 'succeeded');
  });
  await time('pauseStore, resumeStore and resync', async () => {
    for (const id of ids) {
      await test.pauseStore(id);
      await test.resumeStore(id);
      await test.resync(id);
    }
  });

  const to = formatTime(Date.parse(FIRST) + count * DAY).slice(0, 10);
  const billing = testJob({ stores, ...jobWith({ firstPeriod: FIRST, steps: 1 }), onPeriodEnd() {} });
  await time("play under 'each', with a cut period, a step and onPeriodEnd", async () => {
    const runs = await billing.play({ id: ids[0], activeFrom: `${FIRST}T12:00Z` }, { from: FIRST, to });
    assert.equal(runs.length, count);
  });
  await time('play, with onlyOn', async () => {
    assert.ok((await test.play({ id: 'office', onlyOn: 'weekdays' }, { from: FIRST, to })).length > 0);
  });
  return taken;
}
