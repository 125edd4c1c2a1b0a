import { requestRun } from '../../client/actions/request-run.ts';
import { synthesize } from '../workflow/deploy.ts';
import { daywheel, useJob } from './command.ts';

const job = useJob();
beforeEach(() => job.runtime.load(synthesize(job.folder, { onDemand: true })));

test('status counts the requests that wait, and run --now serves one or says that it was dropped', async () => {
  job.script({ stores: [{ id: 'a', label: 'Acme' }, 'b'] });
  await daywheel('pause');
  for (const id of ['a', 'a', 'b']) await requestRun(await job.open(), id);
  expect((await daywheel('status test')).stdout).toContain('2 requests wait');
  await daywheel('resume');

  expect(await daywheel('run --store acme --now --json')).toMatchObject({
    code: 0,
    json: { storeId: 'a', succeeded: 1 },
  });
  job.script({ stores: ['b'] });
  expect(await daywheel('run --store a --now')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('dropped'),
  });
});

test('plan --requests prices them, and names the concurrency that keeps up', async () => {
  job.script({ stores: ['a'] });
  const { stdout } = await daywheel('plan --deployed --requests 200000');
  expect(stdout).toContain('onDemand.concurrency is 2, so they would queue. Set it to 6.');
  expect(stdout).toMatch(/Requests +\$53\.1\d/);
  expect((await daywheel('plan --deployed --requests many')).code).toBe(2);
});
