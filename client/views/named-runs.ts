import pMap from 'p-map';
import { ListExecutionsCommand } from '@aws-sdk/client-sfn';
import { LRUCache } from 'lru-cache';
import { isOnDemand, readHistory, storesNamed, type Run } from '../../ledger/store/index.ts';
import { addTime, copyTimes, type Summary } from '../../ledger/slots/index.ts';
import { executionName } from '../../workflows/job/index.ts';
import { slotAt, type Slot } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { describeExecution } from '../aws/executions.ts';

/** A slot's summary, or one run that no slot has counted. */
export type Counted = Omit<Summary, 'executionArn' | 'redriveCount' | 'passes'>;

/** One page of the listing. By the time that it has filled, most jobs' slots have reached every store. */
const EXECUTIONS_LISTED = 1000;
/** Each takes one call of DescribeExecution, which refills ten times a second for the whole account. */
const EXECUTIONS_DESCRIBED = 25;

/** An execution's input never changes. */
const typedNames = new LRUCache<string, string>({ max: 1000 });

/**
 * The IDs of the stores that were last run by name, as with `run --store`. Such a run is on no slot's roster and in
 * no slot's summary, and if it succeeds the ledger's index does not list it either. Only its execution tells of it.
 */
export async function storesRunByName(job: DeployedJob): Promise<string[]> {
  const { stateMachineArn, connection } = job;
  const { executions = [] } = await connection.sfn.send(
    new ListExecutionsCommand({ stateMachineArn, maxResults: EXECUTIONS_LISTED }),
  );
  const arns = executions
    .map(({ executionArn = '' }) => executionArn)
    .filter((arn) => executionName(arn).startsWith('store-'))
    .slice(0, EXECUTIONS_DESCRIBED);
  const idsOf = async (arn: string): Promise<string[]> => {
    const typed = typedNames.get(arn) ?? (await describeExecution(job, arn))?.request?.storeId;
    typedNames.set(arn, typed);
    return typed === undefined ? [] : storesNamed(job, typed);
  };
  return [...new Set((await pMap(arns, idsOf, { concurrency: 8 })).flat())];
}

/** The runs of the stores that were run by name, each with the slot in whose period it counts. */
export async function runsByName(job: DeployedJob): Promise<(Counted & { slot: Slot })[]> {
  const histories = await pMap(await storesRunByName(job), (id) => readHistory(job, id), { concurrency: 8 });
  return histories.flatMap(({ record: { storeId, runs } }) =>
    runs
      .filter((run) => !isOnDemand(run) && run.status !== 'waiting')
      .map((run) => {
        // An owed period is run by a slot of the period after it, and is counted there.
        const time = run.period.kind === 'owed' ? run.at : (run.period.start + run.period.end) / 2;
        return { ...countRun(storeId, run), slot: slotAt(time, job.settings) };
      }),
  );
}

function countRun(storeId: string, run: Run): Counted {
  const times = copyTimes(undefined);
  if (run.status === 'succeeded') addTime(times, storeId, run.ms);
  return {
    succeeded: Number(run.status === 'succeeded'),
    skipped: Number(run.status === 'skipped' || run.status === 'unselected'),
    failed: Number(run.status === 'failed' || run.status === 'expired'),
    code: run.codes.at(-1),
    finishedAt: run.at,
    times,
  };
}
