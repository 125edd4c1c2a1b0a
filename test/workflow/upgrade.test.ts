import { execFile } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Duration } from 'aws-cdk-lib';
import { listFailures } from '../../client/views/failures.ts';
import { storeHistory } from '../../client/views/history.ts';
import { resume } from '../../client/actions/pause.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { jobStatus } from '../../client/views/status.ts';
import { DAY, formatTime } from '../../workflows/schedule/slots.ts';
import { RELEASES, releasedSource, type Release } from '../support/released.ts';
import { deploy } from './deploy.ts';

const yesterday = formatTime(Date.now() - DAY);

/** A folder in which the release's own runtime, Lambdas and client have played one of the stories of `released-state.ts`. */
async function stateOf(release: Release, story: 'sync' | 'billing') {
  const folder = mkdtempSync(join(tmpdir(), 'daywheel-'));
  const script = ['--import', 'tsx', join(__dirname, 'released-state.ts'), story, release, folder, yesterday];
  await promisify(execFile)(process.execPath, script, { cwd: releasedSource(release) });
  return folder;
}

test.each(RELEASES)(
  'a state folder that %s wrote opens whole, and its slots can be finished',
  async (release) => {
    const folder = await stateOf(release, 'sync');
    const job = await deploy({ timeout: Duration.seconds(3), retry: { maxAttempts: 2 } }, { folder });
    try {
      const deployed = await job.open();
      const outcomesOf = async (id) => (await storeHistory(deployed, id)).runs.map(({ outcome }) => outcome);
      expect(await jobStatus(deployed)).toMatchObject({
        health: 'failing',
        pausedAt: expect.any(String),
        counts: { red: 2 },
      });
      expect((await listFailures(deployed)).groups).toContainEqual(
        expect.objectContaining({
          count: 2,
          error: { name: 'PermanentFailure', message: 'needs reauthorising' },
        }),
      );
      expect((await storeHistory(deployed, 'fine')).runs.map(({ result }) => result)).toEqual([
        { products: 3 },
        { products: 3 },
      ]);

      job.script({ stores: ['fine', 'frozen', 'revoked', 'paged', 'held'] });
      await resume(deployed);
      const outcomes = await redriveAndWait(deployed, await findRedriveTargets(deployed));
      expect(outcomes.map(({ state }) => state)).toEqual(['green', 'green']);
      expect(job.called()).toEqual(['held', 'paged', 'revoked', 'revoked']);
      expect(job.events('call').find(({ storeId }) => storeId === 'paged').since).toBe(
        `${yesterday.slice(0, 10)}T00:00:00.000Z`,
      );
      expect(await outcomesOf('frozen')).toEqual(['skipped', 'skipped']);
      for (const id of ['fine', 'revoked', 'paged', 'held']) {
        expect(await outcomesOf(id)).toEqual(['succeeded', 'succeeded']);
      }
      expect((await jobStatus(deployed)).health).toBe('healthy');
    } finally {
      await job.close();
    }
  },
);

test('a billing job of 0.2.0 goes on with no halt, and charges nothing twice', async () => {
  const folder = await stateOf('0.2.0', 'billing');
  const environment = { FIRST_PERIOD: '2020-01-01' };
  const job = await deploy({ environment, retry: { maxAttempts: 2 } }, { folder });
  try {
    const deployed = await job.open();
    const days = [formatTime(Date.parse(yesterday) - DAY), yesterday].map((time) => time.slice(0, 10));
    const stores = ['paid', 'stuck', 'erased'].map((id) => ({ id, activeFrom: days[0] }));
    job.script({ stores, otherwise: 'charge' });
    await resume(deployed);
    const outcomes = await redriveAndWait(deployed, await findRedriveTargets(deployed));
    expect(outcomes.map(({ state }) => state)).toEqual(['green']);
    expect((await job.run()).status).toBe('SUCCEEDED');

    const calls = job.events('call').map(({ storeId, period }) => `${storeId} ${period}`);
    expect([...new Set(calls)]).toEqual(days.map((day) => `stuck ${day}`));
    // The step of the first day had been taken before the upgrade.
    expect(job.events('charge')).toHaveLength(1);
    expect((await jobStatus(deployed)).health).toBe('healthy');
  } finally {
    await job.close();
  }
});
