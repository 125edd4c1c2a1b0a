import { Table } from '../../ledger/table/table.ts';
import { explain, OperationError } from '../../client/errors.ts';
import { at, daywheel, storesAt, useJob } from './command.ts';

const job = useJob();

/** DynamoDB's own words. */
const BACKFILLING = 'Cannot read from backfilling global secondary index: lookup';

afterEach(() => jest.restoreAllMocks());

function buildIndex() {
  const error = Object.assign(new Error(BACKFILLING), { name: 'ValidationException' });
  jest.spyOn(Table.prototype, 'indexRange').mockRejectedValue(error);
}

test('resume needs no index, and prints the backfill', async () => {
  const stores = storesAt(0, 1);
  job.script({ stores });
  await daywheel('pause');
  await job.tick(at(1));
  buildIndex();
  const { code, stdout } = await daywheel('resume');
  expect({ code, stdout }).toEqual({
    code: 0,
    stdout: expect.stringContaining('To run them now: daywheel backfill test'),
  });
  await job.tick(at(0));
  expect(job.called()).toEqual(stores);
});

test('a verb that needs the index while that is being built says so', async () => {
  const [id] = storesAt(0, 1);
  job.script({ stores: [{ id, label: 'Acme' }], byStore: { [id]: 'permanent' } });
  await job.tick(at(1));
  buildIndex();
  for (const line of ['status', 'status test', 'failures', 'history --store acme', 'redrive --yes']) {
    const { code, stdout, stderr } = await daywheel(line);
    expect({ line, code, said: stdout + stderr }).toEqual({
      line,
      code: 1,
      said: expect.stringContaining('index is still being built'),
    });
  }
});

test("it is also said when one of the job's functions met it", () => {
  const { message } = explain(new OperationError(`The job could not erase the store: ${BACKFILLING}`));
  expect(message).toContain('index is still being built');
});
