import { SECOND } from '../../../workflows/schedule/index.ts';
import { planJob, type Plan } from '../../../client/views/index.ts';
import { SOME_LOG } from '../outcomes.ts';
import type { Session } from '../session.ts';
import { table } from '../table.ts';
import { counted, duration, slotLabel, storeLabel, harmless, harmlessLines, number } from '../text.ts';

const BARS = '▁▂▃▄▅▆▇█';
const MAX_BARS = 60;

/** `daywheel plan`. It is for before a deploy, so it asks AWS only when told to. */
export async function plan(session: Session): Promise<boolean> {
  const { options, terminal } = session;
  session.local = !options.deployed && options.profile === undefined && options.region === undefined;
  const planned = await planJob(await session.job({ logs: SOME_LOG }), options.seconds, options.requests);
  terminal.result(planned, () => [
    terminal.paint(
      'bold',
      `${planned.job}: ${counted(planned.stores, 'store')}, ${planned.schedule}` +
        (planned.ownSchedules > 0 ? ` (${number(planned.ownSchedules)} on a schedule of their own)` : ''),
    ),
    ...planned.rejected.slice(0, 5).map(({ reason }) => `  ${harmless(reason)}`),
    ...planned.invalid.map(({ storeId, problem }) => `  ${storeLabel(storeId)}: ${harmless(problem)}`),
    '',
    ...bucketLines(planned),
    '',
    ...loadLines(planned),
    '',
    ...requestLines(planned),
    ...costLines(planned),
    ...(planned.index
      ? [
          '',
          'Index, to select a bucket without reading the whole table:',
          `  ${harmlessLines(planned.index)}`,
        ]
      : []),
    ...(planned.advice ? ['', planned.advice] : []),
  ]);
  return true;
}

function bucketLines({
  storesPerBucket: sizes,
  fullestSlot,
  needs,
  timeout,
  every,
  fullestSlotSeconds,
  secondsPerStore,
}: Plan): string[] {
  const stores = sizes.reduce((sum, size) => sum + size, 0);
  const most = Math.max(...sizes);
  const fold = Math.ceil(sizes.length / MAX_BARS);
  const bars = Array.from({ length: Math.ceil(sizes.length / fold) }, (_, index) => {
    const size = Math.max(...sizes.slice(index * fold, (index + 1) * fold));
    return size === 0 ? '_' : BARS[Math.ceil((size / most) * BARS.length) - 1];
  });
  const slot = every / sizes.length;
  const takes = fullestSlotSeconds * SECOND;
  return [
    `Stores per bucket, in ${counted(sizes.length, 'bucket')}:`,
    `  ${bars.join('')}  ${number(Math.min(...sizes))} to ${number(most)}, ${number(Math.round(stores / sizes.length))} on average`,
    `  The peak is the slot ${slotLabel(fullestSlot.time)}, with ${counted(fullestSlot.stores, 'store')}.`,
    `  At ${secondsPerStore} s a store (--seconds), the fullest takes about ${duration(takes)} of its ${duration(slot)}.`,
    ...(needs
      ? [
          `  That is too long, so stores would run late. Set concurrency: ${needs.concurrency} and parallelism: ${needs.parallelism}.`,
          `  That runs ${counted(needs.concurrency, 'Lambda')}, with ${counted(needs.parallelism, 'store')} at once in each.`,
        ]
      : []),
    ...(secondsPerStore * SECOND > timeout
      ? [
          `  One store takes longer than the job's timeout of ${duration(timeout)}, so it must yield checkpoints.`,
        ]
      : []),
  ];
}

function loadLines({ peak: { lambdas, storesAtOnce, capped } }: Plan): string[] {
  return [
    'Peak database load:',
    `  ${counted(storesAtOnce, 'store')} at once, and ${lambdas} Lambdas that each have their own connection pool.`,
    capped
      ? '  This holds however many executions overlap.'
      : '  reserveConcurrency is off, so each execution that overlaps adds as much again.',
  ];
}

function requestLines({ requests, secondsPerStore }: Plan): string[] {
  if (!requests) return [];
  const { perDay, concurrency, needsConcurrency: needs } = requests;
  const verdict =
    concurrency === undefined
      ? `The job takes none yet. Set onDemand: { concurrency: ${needs} }.`
      : concurrency < needs
        ? `onDemand.concurrency is ${concurrency}, so they would queue. Set it to ${needs}.`
        : `onDemand.concurrency is ${concurrency}, and ${needs} would keep up.`;
  return [
    `${counted(perDay, 'request')} a day, each with a run of ${secondsPerStore} s:`,
    `  ${verdict}`,
    '',
  ];
}

function costLines({ monthlyCost: cost, secondsPerStore, requests }: Plan): string[] {
  const format = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' });
  const dollars = (amount: number): string =>
    format.format(amount).padStart(format.format(cost.total).length);
  const rows = table([
    ['Orchestration', dollars(cost.orchestration)],
    [`Your code, at ${secondsPerStore} s a store`, dollars(cost.handler)],
    ...(requests
      ? [
          ['Requests', dollars(cost.requests)],
          ['Your code, on demand', dollars(cost.requestsHandler)],
        ]
      : []),
    [requests ? 'Metrics, the queue, and alarms if on' : 'Metrics, and alarms if on', dollars(cost.fixed)],
    ['Total', dollars(cost.total)],
  ]);
  return [
    `Estimated monthly cost, for ${counted(cost.runs, 'run')}:`,
    ...rows.map((row) => `  ${row}`),
    `  Each step of once in a run adds ${format.format(cost.eachStep)}. Calls of throttle and cache are extra too.`,
    `  Second-hand ${cost.prices.region} prices of ${cost.prices.asOf}. No free tier, retries, database or network.`,
  ];
}
