import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Duration } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { join } from 'node:path';
import pMap from 'p-map';
import { backfill, slotsInRange } from '../../../client/actions/backfill.ts';
import { requestRun } from '../../../client/actions/request-run.ts';
import { openConnection } from '../../../client/aws/connection.ts';
import { openJob } from '../../../client/aws/deployed-job.ts';
import { askFront } from '../../../client/aws/invoke.ts';
import { addUsage, dollarsFor, type Usage } from '../../../client/views/cost/bill.ts';
import { ASSUMED } from '../../../client/views/cost/estimate.ts';

import { storeHistory } from '../../../client/views/history.ts';
import { planJob } from '../../../client/views/plan.ts';
import { StoreJob } from '../../../infra/index.ts';
import type { HostedRuntime } from '../../../local/index.ts';

import { DAY, MINUTE, SECOND } from '../../../workflows/schedule/slots.ts';
import { sqsUsage } from '../baselines/sqs.ts';
import { figure, type Options, type Row } from '../harness/benchmark.ts';
import { againstPlan, DAYS_A_MONTH, dollars, dollarsByUse, perMillion } from '../harness/billing.ts';
import { storeIds } from '../harness/fleet.ts';
import { synthesize, withRuntime, workload } from '../harness/runtime.ts';
import { simulateRequests, waitBehindImports } from '../harness/simulated-requests.ts';

/** Enough days for each store's record to have filled up, and to have begun moving its history out. */
const PAST_DAYS = 14;

/** How long each function is taken to run, as in `plan`. `frontMerged` is for a request that joins another. */
const REQUEST_SECONDS = { front: 0.06, frontMerged: 0.02, onDemand: 0.1, relay: 0.15 };

/** What runs on demand cost, alone and in a burst, and how long a store waits behind others. */
export async function* requests({ sized }: Options): AsyncIterable<Row> {
  const ids = storeIds(sized(100));
  const assembly = synthesize((stack) => {
    const web = new Role(stack, 'Web', { assumedBy: new AccountRootPrincipal() });
    const entry = join(__dirname, '../jobs/featured.ts');
    // The runtime answers a thousand requests more slowly than AWS would, so that job's debounce is longer.
    for (const [jobName, debounce] of Object.entries({ quiet: 10, burst: 60 })) {
      const onDemand = { debounce: Duration.seconds(debounce) };
      new StoreJob(stack, jobName, {
        jobName,
        entry,
        buckets: 1,
        concurrency: 1,
        storesPerTask: 100,
        onDemand,
      }).grantClient(web);
    }
  });
  yield* await withRuntime({ assembly, env: workload(ids), meterCapacity: true }, async (runtime) => [
    ...(await oneEach(runtime, ids)),
    await burst(runtime, ids[0], sized(1000)),
    await newProcess(runtime, ids[0]),
  ]);

  const count = sized(10_000);
  const [quiet, backlog] = [
    await simulateRequests(count, 10, 8 * SECOND),
    await simulateRequests(count, 10, 0),
  ];
  const times = dollarsFor(backlog.perRequest) / dollarsFor(quiet.perRequest);
  yield {
    what: `A backlog of ${figure(count)} stores of 10 s, over the same requests spread through a day`,
    target: 'at most 1.5 times, and none fails',
    result: `${figure(times, 2)}, and ${backlog.unserved} failed in ${figure(backlog.hours, 1)} hours`,
    met: times <= 1.5 && backlog.unserved === 0,
    figures: { quiet, backlog },
  };
  const wait = await waitBehindImports();
  yield {
    what: 'The longest wait of a small store behind two long imports, its debounce included',
    target: 'within a minute',
    result: `${figure(wait / SECOND)} s`,
    met: wait <= MINUTE,
  };
}

async function oneEach(runtime: HostedRuntime, ids: readonly string[]): Promise<Row[]> {
  const job = await openJob(openConnection({ runtime }), 'quiet');
  await backfill(job, await slotsInRange(job, Date.now() - PAST_DAYS * DAY, Date.now() - DAY), {
    parallel: 1,
  });
  const usage = await counted(runtime, REQUEST_SECONDS.front, async () => {
    await pMap(ids, (id) => requestRun(job, id), { concurrency: 2 });
  });
  for (const id of ids) assert.equal((await storeHistory(job, id)).runs[0].onDemand, 1);
  const total = perMillion(usage, ids.length);
  const { monthlyCost } = await planJob(job, 1, 1e6);
  // One message at a time, as a webhook sends it. The baseline counts a tenth of a send, as for a batch.
  const byHand = addUsage([sqsUsage({ batch: 1, idempotent: true }, 0), { sqsRequests: 0.9 }]);
  return [
    {
      what: 'Orchestration per million runs on demand',
      target: 'at most $12',
      result: dollars(total),
      met: total <= 12,
      figures: {
        perRequest: addUsage([usage], 1 / ids.length),
        perMillion: dollarsByUse(addUsage([usage], 1e6 / ids.length)),
      },
    },
    {
      what: "plan's dollars per million runs: on demand",
      ...againstPlan(monthlyCost.requests / DAYS_A_MONTH, total),
    },
    { what: 'An SQS consumer with Powertools idempotency, on paper', result: dollars(perMillion(byHand, 1)) },
  ];
}

async function burst(runtime: HostedRuntime, id: string, count: number): Promise<Row> {
  const job = await openJob(openConnection({ runtime }), 'burst');
  await backfill(job, await slotsInRange(job, Date.now() - DAY, Date.now() - DAY));
  const usage = await counted(runtime, REQUEST_SECONDS.frontMerged, async () => {
    const { startsAfter } = await requestRun(job, id);
    await pMap(Array.from({ length: count - 1 }), () => requestRun(job, id), { concurrency: 2 });
    assert.ok(Date.now() < +startsAfter, 'The requests took longer than the debounce.');
  });
  const runs = (await storeHistory(job, id)).runs[0].onDemand!;
  const total = perMillion(usage, count);
  return {
    what: `${figure(count)} requests for one store within the debounce`,
    target: 'two runs at most, under $2 a million',
    result: `${runs} ${runs === 1 ? 'run' : 'runs'}, ${dollars(total)} a million requests`,
    met: runs <= 2 && total < 2,
    figures: { usage },
  };
}

/** The role has `grantClient` alone, so a call of any control plane would be refused. */
async function newProcess(runtime: HostedRuntime, storeId: string): Promise<Row> {
  const { endpoint, region } = runtime;
  const counts: number[] = [];
  for (const action of ['requestRun', 'store'] as const) {
    const connection = openConnection({
      runtime: { endpoint, region, credentials: runtime.credentialsFor('Web') },
    });
    let calls = 0;
    connection.lambda.middlewareStack.add((next) => (request) => (calls++, next(request)), {
      step: 'deserialize',
    });
    const job = { name: 'quiet', connection, clock: connection.clock };
    await (action === 'store' ? askFront(job, action, { storeId }, '') : requestRun(job, storeId));
    counts.push(calls);
  }
  const actions = new Set(
    runtime.calls().flatMap(({ role, action }) => (role.includes('Web') ? action : [])),
  );
  return {
    what: 'Calls of requestRun and of store on a new connection',
    target: 'one each',
    result: `${counts.join(' and ')}, of ${[...actions].join(', ')}`,
    met: counts.every((calls) => calls === 1) && [...actions].join() === 'lambda:InvokeFunction',
  };
}

/** What the runtime counts until the queue is empty again. The functions' times are assumed, since here they share two cores. */
async function counted(
  runtime: HostedRuntime,
  frontSeconds: number,
  work: () => Promise<void>,
): Promise<Usage> {
  const seconds = { front: frontSeconds, relay: REQUEST_SECONDS.relay, run: REQUEST_SECONDS.onDemand };
  const soFar = (): Usage => {
    const { functions, dynamodb, sqs, transitions } = runtime.usage();
    const lambdas = runtime.deployment.functions.map(({ name, handler, memoryMb }) => {
      const { invocations, logBytes } = functions[name] ?? { invocations: 0, logBytes: 0 };
      const gbSeconds = (invocations * (seconds[handler.split('.')[0]] ?? 0) * memoryMb) / 1024;
      return { invocations, gbSeconds, logBytes: logBytes + invocations * ASSUMED.logBytesPerInvocation };
    });
    const { readUnits, writeUnits } = dynamodb;
    return addUsage([...lambdas, { transitions, readUnits, writeUnits, sqsRequests: sqs.requests }]);
  };
  const before = soFar();
  await work();
  while (runtime.queues.backlog() > 0) await sleep(200);
  return addUsage([soFar(), addUsage([before], -1)]);
}
