import { openRuntime } from '../../local/index.ts';
import {
  awaitAftermath,
  backfill,
  findRedriveTargets,
  redriveAndWait,
  slotsInRange,
  type Outcome,
} from '../../client/actions/index.ts';
import { openConnection, openJob, type DeployedJob } from '../../client/aws/index.ts';
import { jobStatus, listFailures, storeHistory, type Failures } from '../../client/views/index.ts';
import { HOUR } from '../../workflows/schedule/index.ts';
import { storeIdOf } from './seed.ts';
import { nameOf, type Demo, type DemoOptions } from './services.ts';
import { demoShops } from './shops.ts';
import type { Call } from './stand-in/server.ts';
import type { StandInShop } from './stand-in/shop.ts';
import { jobSentence } from '../../ops/sentences.ts';
import { approveFirstBills, billAccounts, leaveTroubles } from './more-jobs.ts';
import { visitWebApp } from './web-app.ts';

/** The shell's convention for a command that Ctrl-C ended. */
const INTERRUPTED = 130;

/** Which day to run, and how far to go with what fails. */
export interface TourOptions extends DemoOptions {
  /** A time in the last slot, in epoch milliseconds. */
  readonly until: number;
  readonly redrive: boolean;
}

/** Runs a day of slots, redrives what failed, and has the merchants return who must act. Returns the exit code. */
export async function tour(demo: Demo, options: TourOptions): Promise<number> {
  const runtime = await openRuntime({ ...demo, onNotice: (message) => console.error(message) });
  try {
    const job = await openJob(openConnection({ runtime }), 'sync-products');
    return await runDay(job, demo, options);
  } finally {
    await runtime.close();
  }
}

async function runDay(job: DeployedJob, demo: Demo, options: TourOptions): Promise<number> {
  const since = options.until - 23 * HOUR;
  const startedAt = Date.now();
  const database = options.databaseUrl ? nameOf(options.databaseUrl) : 'an embedded PostgreSQL';
  console.log(`Syncing ${demo.stores} demo stores from a stand-in Shopify into ${database}.\n`);

  const day = await watchingShopify(demo, () => runSlots(job, since, options.until));
  if (!day.outcomes) return INTERRUPTED;
  console.log(
    `\nStores that called Shopify: ${new Set(day.calls.map(({ domain }) => domain)).size} of ${demo.stores}.`,
  );
  await awaitAftermath(job, day.outcomes, startedAt);

  const failures = await listFailures(job, { since });
  const failed = await showFailures(job, failures);
  const returning = showNeedsAction(failures, demoShops(demo.stores, Date.now()));
  if (returning.length > 0 && options.databaseUrl && !options.seed) {
    console.log(`\nMending these writes new tokens to ${database}. To allow that, run: npm start -- --seed`);
    return 1;
  }
  if (!options.redrive) {
    console.log('\nRedrive with: npm run console, or npm run demo -- redrive sync-products');
    console.log('The merchants who must act return at the next npm start.');
    return showOtherJobs(demo, [], options);
  }
  if (!day.outcomes.every(isGreen)) {
    const { outcomes, others } = await redrive(job, demo, since, failed);
    await awaitAftermath(job, outcomes, startedAt);
    // A slot that failed as a whole still had all of its stores to run.
    if (!outcomes.every(isGreen) || (others > 0 && failures.slots.length === 0)) return 1;
  }
  const follower = await jobStatus(await openJob(job.connection, 'summarize-catalog'));
  console.log(`\nAll 24 slots are green. ${follower.job} followed them: ${jobSentence(follower)}.`);
  return follower.health === 'failing' ? 1 : showOtherJobs(demo, returning, options);
}

/** Also counts the stores that called Shopify although they had not failed. */
async function redrive(
  job: DeployedJob,
  demo: Demo,
  since: number,
  failed: readonly string[],
): Promise<{ outcomes: Outcome[]; others: number }> {
  console.log('\nRedriving the red slots.\n');
  const { outcomes, calls } = await watchingShopify(demo, async () =>
    redriveAndWait(job, await findRedriveTargets(job, { since }), { onOutcome: show }),
  );
  const called = [...new Set(calls.map(({ domain }) => domain))];
  const others = called.filter((domain) => !failed.includes(domain)).length;
  console.log(
    `\nStores that called Shopify in the redrive: ${called.length}, of which ${others} had not failed.`,
  );
  for (const domain of failed) {
    const pages = calls.filter((call) => call.domain === domain && call.operation === 'Changed');
    if (!pages[0]?.variables?.['after']) continue;
    console.log(`${domain} went on from its checkpoint, and read ${pages.length} more pages.`);
  }
  return { outcomes, others };
}

async function showOtherJobs(
  demo: Demo,
  returning: readonly StandInShop[],
  options: TourOptions,
): Promise<number> {
  const [visits, { approvals, bills }] = await Promise.all([
    visitWebApp(demo, returning),
    approveFirstBills(demo).then(async (lines) => ({ approvals: lines, bills: await billAccounts(demo) })),
  ]);
  console.log(`\n${visits.join('\n')}`);
  console.log(
    `\nNothing else has billed these accounts, so approving their past days:\n${approvals.join('\n')}`,
  );
  console.log(`\nBilling each account's days once and in order:\n${bills.join('\n')}`);
  if (!options.redrive) await leaveTroubles(demo);
  console.log('\nLook around with: npm run console, or npm run demo -- status');
  return 0;
}

/**
 * One slot at a time, since one already fills the job's Lambdas. After Ctrl-C it returns undefined, but first lets
 * the slot end: a store that is cut off holds its lease for minutes.
 */
async function runSlots(job: DeployedJob, from: number, to: number): Promise<Outcome[] | undefined> {
  let interrupted = false;
  const interrupt = (): void => {
    if (!interrupted) console.error('\nFinishing the slot in progress...');
    interrupted = true;
  };
  process.on('SIGINT', interrupt);
  try {
    const outcomes: Outcome[] = [];
    for (const slot of await slotsInRange(job, from, to)) {
      outcomes.push(...(await backfill(job, [slot], { onOutcome: show })));
      if (interrupted) return undefined;
    }
    return outcomes;
  } finally {
    process.off('SIGINT', interrupt);
  }
}

/** Adds the calls that the stand-in itself heard while `work` ran. */
async function watchingShopify<Outcomes>(
  { standInUrl }: Demo,
  work: () => Promise<Outcomes>,
): Promise<{ outcomes: Outcomes; calls: Call[] }> {
  const calls = async (): Promise<Call[]> => (await fetch(`${standInUrl}/calls`)).json() as Promise<Call[]>;
  const { length } = await calls();
  const outcomes = await work();
  return { outcomes, calls: (await calls()).slice(length) };
}

function show(outcome: Outcome): Outcome {
  const {
    slot,
    state,
    succeeded = 0,
    skipped = 0,
    failed,
    needsAction = 0,
    alreadyDone = 0,
    error,
  } = outcome;
  const counts = {
    ran: succeeded + skipped + (failed ?? 0) + needsAction - alreadyDone,
    succeeded,
    skipped,
    failed,
  };
  const columns = Object.entries(counts).map(([name, count]) => `${String(count).padStart(3)} ${name}`);
  if (needsAction > 0) columns.push(`${String(needsAction).padStart(3)} needing action`);
  console.log(`${slot}  ${state.padEnd(5)} ${failed === undefined ? error?.name : columns.join(' ')}`);
  return outcome;
}

/** Prints the failures by error, with how far each store had come, and returns those stores' domains. */
async function showFailures(job: DeployedJob, { groups, slots }: Failures): Promise<string[]> {
  for (const { slot, error } of slots) console.log(`\nThe slot ${slot} failed: ${error.message}`);
  const domains: string[] = [];
  for (const { error, stores } of groups) {
    console.log(`\nFailed: ${error.message}`);
    for (const { storeId, slot } of stores) {
      const { label = storeId, progress } = await storeHistory(job, storeId);
      console.log(
        `  ${label} in ${slot}${progress ? `, after ${progress.done} of ${progress.total} products` : ''}`,
      );
      domains.push(label);
    }
  }
  return domains;
}

/** Prints the stores whose merchants must act, and returns them. */
function showNeedsAction({ needsAction }: Failures, shops: readonly StandInShop[]): StandInShop[] {
  const reasons = new Map(needsAction.stores.map(({ storeId, reason }) => [storeId, reason]));
  const waiting = shops.filter((shop) => reasons.has(storeIdOf(shop)));
  if (waiting.length > 0) console.log('\nThese need action from their merchants, and turned no slot red:');
  for (const shop of waiting) console.log(`  ${shop.domain}: ${reasons.get(storeIdOf(shop))}`);
  return waiting;
}

function isGreen({ state }: Outcome): boolean {
  return state === 'green';
}
