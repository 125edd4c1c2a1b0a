import { addUsage, dollarsFor, type Usage } from '../../../client/views/cost/bill.ts';
import { monthlyUsage } from '../../../client/views/cost/estimate.ts';
import { defaultSettings, type Settings } from '../../../workflows/job/settings.ts';
import { shareOf } from '../../../workflows/schedule/slots.ts';
import { runBatchedMap } from '../baselines/batched-map.ts';
import { sqsUsage } from '../baselines/sqs.ts';
import { figure, type Options, type Row } from '../harness/benchmark.ts';
import {
  billable,
  DAYS_A_MONTH,
  dollars,
  dollarsByUse,
  LAMBDA_GB,
  perMillion,
  storedForADay,
} from '../harness/billing.ts';
import { JOB_NAME, runSlot, synthesizeJob, type BenchJob, type SlotOptions } from '../harness/daywheel.ts';
import { storeIds } from '../harness/fleet.ts';
import { simulateDays } from '../harness/simulated-day.ts';
import { writeCostChart } from './cost-chart.ts';

const DEFAULTS = defaultSettings(JOB_NAME);
const MILLION = 1_000_000;

/** With default props a job has its metrics, and no alarms. */
const METRICS: Usage = { metricMonths: monthlyUsage([0], { settings: DEFAULTS }, 1).fixed.metricMonths };

/** A stock idempotency record, which is kept for a day. */
const IDEMPOTENCY_RECORD_BYTES = 150;

/** By their parallelism, so that each is synthesized and has its past played once. */
const jobs: Record<number, BenchJob> = {};

/** One measured slot. Its usage is scaled to a million runs. */
interface Measured {
  readonly usage: Usage;
  readonly total: number;
  readonly ids: readonly string[];
  readonly children: number;
}

/**
 * Orchestration in dollars for a million runs. Every store's last run took about a second, which decides the packs.
 * The handler then returns at once, since a slot of real seconds would take over an hour at `parallelism: 1`.
 */
export async function* cost({ sized, chart }: Options): AsyncIterable<Row> {
  const wide = await measure(sized(MILLION), 20);

  for (const limit of [1.9, 1.6, 1.5]) yield priced('a million stores a day, parallelism 20', wide, limit);
  const map = await measureMap(wide, 20);
  yield priced('the batched Map, with the same batches', map);
  yield {
    what: "Daywheel's orchestration over the batched Map's",
    target: 'at most 1.35',
    result: figure(wide.total / map.total, 2),
    met: wide.total / map.total <= 1.35,
  };
  const narrow = await measure(sized(MILLION), 1);
  yield priced('a million stores a day, parallelism 1', narrow, 2.5);
  const small = await measure(sized(40_000), 1);
  yield priced('40,000 stores a day, parallelism 1', small, 4.5);
  yield priced('40,000 stores a day, parallelism 20', await measure(sized(40_000), 20), 4.5);
  yield priced('a Map with no batching', await measureMap({ ...small, children: small.ids.length }, 1));
  const sqs = { 'SQS, 20 at once, on paper': 20, 'SQS, one at a time, on paper': 1 };
  for (const [name, batch] of Object.entries(sqs)) {
    const usage = addUsage([sqsUsage({ batch, idempotent: true }, 0)], MILLION);
    yield priced(name, { usage, total: dollarsFor(usage) });
  }
  yield* badDays(sized(MILLION), wide, narrow);

  if (!chart) return;
  const flat = (usage: Usage) => (_: number, seconds: number) =>
    dollarsFor(addUsage([usage, { gbSeconds: (seconds * LAMBDA_GB * MILLION) / 20 }]));
  const curves = [
    {
      name: 'Daywheel, parallelism 1',
      cost: (fleet: number, seconds: number) => modelled(fleet, DEFAULTS, seconds),
    },
    {
      name: 'Daywheel, parallelism 20',
      cost: (fleet: number, seconds: number) => modelled(fleet, { ...DEFAULTS, parallelism: 20 }, seconds),
    },
    {
      name: 'SQS, 20 at once',
      cost: flat(addUsage([sqsUsage({ batch: 20, idempotent: true }, 0)], MILLION)),
    },
  ];
  writeCostChart(
    chart,
    curves,
    [wide, narrow, small].map(({ ids, total }) => [ids.length * DEFAULTS.buckets, total]),
  );
}

async function* badDays(fleet: number, wide: Measured, narrow: Measured): AsyncIterable<Row> {
  const times = (what: string, bad: Usage, healthy: Measured): Row => {
    const total = dollarsFor(bad);
    return {
      what: `${what}, over a healthy day's orchestration`,
      target: 'at most 3 times',
      result: `${figure(total / healthy.total, 2)} (${dollars(total)} against ${dollars(healthy.total)})`,
      met: total / healthy.total <= 3,
      figures: { usage: bad, perMillion: dollarsByUse(bad) },
    };
  };
  // What an outage adds is measured on a quarter of the fleet, where the breaker's few probes weigh four times as much.
  const [usual, outage] = [
    await measure(fleet / 4, 20),
    await measure(fleet / 4, 20, { env: { BENCH_OUTAGE: 'on' }, fails: true }),
  ];
  const usage = addUsage([wide.usage, outage.usage, addUsage([usual.usage], -1)]);
  // An attempt's own writes are its claim and its release.
  const ownWrites = 2 * DEFAULTS.retry.maxAttempts * MILLION;
  yield times(
    "A day of total outage at parallelism 20, beyond the attempts' own writes",
    addUsage([usage, { writeUnits: -ownWrites }]),
    wide,
  );

  const { healthy, backlog, allAtOnce } = await simulateDays(fleet);
  for (const [what, day] of [
    ['A day with more work than default props can do', backlog],
    ["A day's 24 slots started at once", allAtOnce],
  ] as const) {
    const extra = addUsage([day, addUsage([healthy], -1)], MILLION / fleet);
    yield times(what, addUsage([narrow.usage, extra]), narrow);
  }
}

/** A slot's counts, a day of its stores' items, and its share of the metrics. */
async function measure(
  storesADay: number,
  parallelism: number,
  options?: Partial<SlotOptions>,
): Promise<Measured> {
  const job = (jobs[parallelism] ??= synthesizeJob({ parallelism }));
  const ids = storeIds(Math.round(storesADay / DEFAULTS.buckets), shareOf(job.slot));
  const { usage, past } = await runSlot(job, { ids, lastLengths: '1 s', meterCapacity: true, ...options });
  const stored = storedForADay(ids.length * past!.items, ids.length * past!.bytes);
  const metrics = addUsage([METRICS], 1 / DAYS_A_MONTH / DEFAULTS.buckets);
  const attempts = ids.length * (options?.fails ? DEFAULTS.retry.maxAttempts : 1);
  return scaled([billable(usage, attempts, parallelism), stored, metrics], ids, usage.childExecutions);
}

/** The same stores in as many batches, with as many in flight. */
async function measureMap({ ids, children }: Measured, parallelism: number): Promise<Measured> {
  const shape = { batch: Math.ceil(ids.length / children), concurrency: DEFAULTS.concurrency, parallelism };
  const { usage } = await runBatchedMap(shape, { ids, meterCapacity: true });
  return scaled(
    [
      billable(usage, ids.length, parallelism),
      storedForADay(ids.length, ids.length * IDEMPOTENCY_RECORD_BYTES),
    ],
    ids,
    usage.childExecutions,
  );
}

function scaled(usages: Usage[], ids: readonly string[], children: number): Measured {
  const usage = addUsage(usages, MILLION / ids.length);
  return { usage, total: dollarsFor(usage), ids, children };
}

function priced(
  what: string,
  { usage, total, children }: Pick<Measured, 'usage' | 'total'> & Partial<Measured>,
  limit?: number,
): Row {
  return {
    what: `Orchestration per million runs: ${what}`,
    result: dollars(total),
    ...(limit && { target: `at most ${dollars(limit)}`, met: Number(total.toFixed(2)) <= limit }),
    figures: { children, usage, perMillion: dollarsByUse(usage) },
  };
}

/** What `daywheel plan` would say of stores that take a second, with this many of the handler's seconds billed too. */
function modelled(fleet: number, settings: Settings, seconds: number): number {
  const month = monthlyUsage([Math.round(fleet / settings.buckets)], { settings }, 1);
  return perMillion(addUsage([month.orchestration, addUsage([month.handler], seconds), METRICS]), month.runs);
}
