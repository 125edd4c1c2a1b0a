import { PLACEMENTS } from '../../workflows/schedule/buckets.ts';
import type { Settings } from '../../workflows/job/settings.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../workflows/schedule/slots.ts';
import { Audit } from './audit.ts';
import { BadDeploys, CANARY } from './bad-deploys.ts';
import { Billing } from './billing.ts';
import { tracesOf } from './erasures.ts';
import { Weather, type Count } from './faults.ts';
import { Fleet } from './fleet.ts';
import { HookWatch } from './hook-watch.ts';
import { ImportWatch } from './import-watch.ts';
import { LaterPromises } from './later-promises.ts';
import type { Cast } from './operator-desk.ts';
import { PauseWatch } from './pause-watch.ts';
import { ResyncWatch } from './resync-watch.ts';
import { addSecondJob } from './second-job.ts';
import { BROKEN, SOUND } from './stores.ts';
import { Story } from './story.ts';
import { Upheavals } from './upheavals.ts';
import { Witness } from './witness.ts';
import { Chance } from './world/chance.ts';
import { withinWorld } from './world/globals.ts';
import { Machine } from './world/machine.ts';
import { World } from './world/world.ts';

const retry = (maxAttempts: number, interval: number) => ({
  maxAttempts,
  interval,
  backoffRate: 2,
  maxDelay: MINUTE,
});

/** Each is a definition of its own. Timeouts are short so that waiting out a lease takes few passes. */
const PROFILES: Partial<Settings>[] = [
  { concurrency: 10, timeout: 30 * SECOND },
  { concurrency: 2, timeout: 10 * SECOND, retry: retry(2, SECOND) },
  { concurrency: 1, timeout: 10 * SECOND, retry: retry(1, SECOND) },
  { concurrency: 3, timeout: 20 * SECOND, retry: retry(2, 40 * SECOND) },
];

const KINDS = [
  'plain',
  'plain',
  'plain',
  'schedules',
  'each',
  'each',
  'upheaval',
  'eachFollower',
  'onDemand',
  'onDemand',
  'group',
  'follower',
  'imports',
  'imports',
] as const;

const IMPORTS = [
  'throwsBetweenPages',
  'goesStale',
  'goesStaleForGood',
  'goesInCircles',
  'needsActionBetweenPages',
  'losesAPage',
  'yieldsAfterAbort',
];

/** What one seed did, and which promises it saw broken. */
export interface Outcome {
  broken: string[];
  counts: Record<string, number>;
}

/** Is called after each slot of the story, while time stands still. */
type AfterSlot = (cast: Cast) => Promise<void>;

/** Plays the few days that a seed stands for, then mends everything and redrives what is red. */
export async function simulate(
  seed: number,
  watch?: (world: World) => void,
  afterSlot?: AfterSlot,
): Promise<Outcome> {
  const counts: Record<string, number> = {};
  const { world, plan } = setUp(seed);
  const count = (what: string) => {
    counts[what] = (counts[what] ?? 0) + 1;
    world.emit('counted', what);
  };
  watch?.(world);
  const broken = await withinWorld(world, () => play(world, plan, count, afterSlot));
  return { broken, counts };
}

/** As `simulate`, but an error of the simulation itself counts as the seed's failure. */
export function playSeed(seed: number, watch?: (world: World) => void): Promise<Outcome> {
  return simulate(seed, watch).catch((error) => ({ broken: [error.stack], counts: {} }));
}

async function play(
  world: World,
  plan: ReturnType<typeof setUp>['plan'],
  count: Count,
  afterSlot?: AfterSlot,
) {
  const { clock, chance } = world;
  const bills = world.job.periods === 'each';
  const machine = new Machine(world);
  const witness = new Witness(world, count);
  const fleet = new Fleet(world, witness, count, plan.stores, plan.mix, plan.kind === 'schedules' || bills);
  // This comes first, since it tells the others when each call's work began.
  new ImportWatch(world, witness, count).start();
  const resyncs = new ResyncWatch(world, witness, count, fleet);
  const pauses = new PauseWatch(world, witness, count);
  const audit = new Audit(machine, witness, fleet, pauses, count);
  const weather = new Weather(world, count, audit.harm);
  const later = new LaterPromises(machine, witness, fleet, pauses, count);
  const billing = new Billing(world, witness, fleet, count);
  const cast = { world, machine, witness, fleet, billing, later, pauses, resyncs, count };
  const second = world.group && addSecondJob(cast, plan.kind !== 'group');
  const hooks = plan.hasHooks ? new HookWatch(cast) : undefined;
  const upheavals = bills ? new Upheavals(cast, audit) : undefined;
  const deploys = plan.kind === 'canary' ? new BadDeploys(cast, audit) : undefined;
  const story = new Story(
    cast,
    weather,
    plan.bucketCounts,
    plan.kind === 'group' ? (time) => second!.machine.tick(time) : undefined,
  );
  const settle = (days: number) => clock.run({ time: clock.now() + days * DAY, done: () => clock.idle });
  const calmTick = async () => {
    const time = await story.nextTick();
    await machine.tick(time);
    return time;
  };

  count(`kind ${plan.kind}`);
  count(`placement ${world.placement}`);
  world.on('throttled', () => count('Lambda throttled'));
  world.on('ended', ({ name, event }) => {
    if (!machine.hasAborted) return;
    const arn = event.execution?.arn ?? event.child;
    if (arn) {
      void machine
        .describe(arn)
        .then(({ status }) => status === 'ABORTED' && count(`${name} outlived an abort`));
    }
  });
  world.on('invoked', ({ event }) => event.state?.trigger === 'catch-up' && count('catch-up'));

  for (let slot = 0; slot < plan.slots; slot++) {
    await story.playSlot();
    await later.checkGreenIsTrue();
    await afterSlot?.(cast);
    await upheavals?.approveIfHalted();
    await deploys?.betweenSlots();
    if (plan.kind !== 'upheaval' || slot < 2) continue;
    if (chance.odds(world.job.periods === 'each' ? 0.25 : 0.6)) await upheavals!.changePeriods();
    else if (chance.odds(0.25)) await upheavals!.loseLedger();
  }
  // No act of the story is put off for more than a day, though one may lead to another.
  await settle(3);
  await hooks?.checkStreaks();
  weather.clear();
  fleet.healed = true;
  fleet.databaseDownUntil = 0;
  await later.checkGreenIsTrue();

  if (upheavals) {
    if (world.job.periods !== 'each') await upheavals.changePeriods();
    // An account that has left while it owes fails until it returns.
    for (const id of fleet.absent()) if (!fleet.erased.has(id)) fleet.bringBack(id);
    await calmTick();
    await settle(1);
    await upheavals.approveIfHalted();
    // Each account is visited once a day.
    for (let left = world.settings.buckets; left > 0; left--) await calmTick();
  }
  deploys?.mend();
  const firstCalmTick = await calmTick();
  const lastTick = await calmTick();
  await settle(2);
  // A halt that passes by itself takes one tick to lift, so catch-up comes with the next.
  const caughtUpFrom = (deploys ? lastTick : firstCalmTick) - DAY;
  await deploys?.checkMended(caughtUpFrom);
  await audit.checkSlots(lastTick + 1, caughtUpFrom);

  const red = (await machine.executions()).filter(
    ({ status, stopDate }) => status !== 'SUCCEEDED' && stopDate * 1000 > clock.now() - 5 * DAY,
  );
  for (const { executionArn } of red) await machine.redrive(executionArn);
  await settle(2);
  // A redrive that comes too late expires its stores, and it takes another to accept that.
  await clock.run({ time: clock.now() + MINUTE });
  for (const { executionArn } of world.settings.maxLateness ? red : []) {
    if ((await machine.describe(executionArn)).cause?.includes('RunExpired')) {
      await machine.redrive(executionArn);
    }
  }
  await settle(2);
  for (const { executionArn } of red) await audit.checkRedriven(executionArn);
  await audit.checkRounds();
  await later.checkGreenIsTrue();
  await later.checkRequests();
  await hooks?.checkPeriodEnds();
  if (bills) billing.checkNothingOwed(world.stores as string[], lastTick);
  if (bills) second?.checkFollowedAll(lastTick);
  for (const id of fleet.erased) {
    const traces = tracesOf(world, id);
    if (traces.length > 0) witness.fail(13, `${id} was erased, and is back in ${traces.join(', ')}`);
    count('erased store searched for');
  }
  return witness.broken;
}

function setUp(seed: number) {
  const chance = new Chance(`plan ${seed}`);
  // The breaker needs more than 20 stores of one bucket to throw.
  const outage = seed % 16 === 0;
  const kind = outage ? 'plain' : seed % 16 === 9 ? 'canary' : chance.pick(KINDS);
  const bills = kind === 'each' || kind === 'upheaval' || kind === 'eachFollower';
  // Outside UTC a day needs two slots or more.
  const bucketCounts =
    outage || kind === 'imports' || kind === 'canary'
      ? [1, 2]
      : bills
        ? [2, 3]
        : kind === 'schedules'
          ? [2, 3, 4]
          : [1, 2, 3, 4];
  const profile = outage ? PROFILES[1] : chance.pick(PROFILES);
  const rateLimit = outage
    ? undefined
    : chance.pick([undefined, undefined, undefined, 1, 2, 'named'] as const);
  const settings = {
    ...profile,
    buckets: outage || kind === 'imports' ? 1 : chance.pick(bucketCounts),
    storesPerTask: outage ? 8 : chance.pick([undefined, 2, 4]),
    parallelism: chance.pick([1, 1, 3]),
    catchUp: chance.odds(0.85),
    retention: 3 * DAY,
    canary: kind === 'canary' ? CANARY : undefined,
    maxLateness:
      !outage && (kind === 'plain' || kind === 'schedules') && chance.odds(0.3)
        ? chance.pick([MINUTE, 2 * HOUR])
        : undefined,
    onDemand:
      kind === 'onDemand' || ((kind === 'imports' || kind === 'canary') && chance.odds(0.4))
        ? { debounce: chance.pick([1, 10]) * SECOND, concurrency: chance.pick([1, 2]) }
        : undefined,
    ...(rateLimit === 'named' ? { namedRateLimits: { crm: 1, shop: 2 } } : { rateLimit }),
  };
  const some = (kinds: object, count: number) =>
    Array.from({ length: count }, () => chance.pick(Object.keys(kinds)));
  const usual = rateLimit ? ['takesTurns', 'swallowsRefusedTurns'] : ['succeeds', 'succeeds'];
  const mix =
    kind === 'canary'
      ? [...Array(8).fill('succeeds'), ...some(SOUND, 2), ...some(BROKEN, 1)]
      : outage
        ? [...Array(12).fill(chance.pick(['throws', 'throws', 'throwsOnce'])), ...some(SOUND, 1)]
        : kind === 'imports'
          ? [...IMPORTS]
          : [...usual, ...some(SOUND, 3), ...some(BROKEN, chance.between(0, 3))];
  // Only a period that is left unfinished can meet a change of its account's lifetime.
  if (bills && chance.odds(0.5)) mix.push('failsForGood', 'failsForGood', 'throws', 'killsItsProcess');
  // Only a run that is left with a checkpoint is carried over.
  if (!outage && kind !== 'canary' && chance.odds(0.2)) mix.push(...IMPORTS.filter(() => chance.odds(0.6)));
  // A stray rejection harms a whole pack, so some seeds are sure to have one.
  if (seed % 50 === 3 && kind !== 'canary') mix.push(...Array(4).fill('forgetsAnAwait'));
  const world = new World({
    seed,
    settings,
    job: bills ? { periods: 'each', firstPeriod: chance.pick(['2026-12-01', '2027-01-04']) } : {},
    inGroup: kind === 'group' || kind === 'follower' || kind === 'eachFollower',
    placement: chance.pick(PLACEMENTS),
    now: '2027-01-03T23:59:00Z',
  });
  const size = outage
    ? { stores: 28, slots: 1 }
    : kind === 'canary'
      ? { stores: chance.between(7, 11), slots: chance.between(3, 5) }
      : kind === 'imports'
        ? { stores: chance.between(2, 3), slots: chance.between(3, 5) }
        : bills
          ? { stores: chance.between(2, 3), slots: chance.between(4, 7) }
          : { stores: chance.between(2, 7), slots: chance.between(2, 5) };
  return {
    world,
    plan: { ...size, kind, mix, bucketCounts, hasHooks: kind !== 'upheaval' && chance.odds(0.3) },
  };
}

/** Gives the first breach of each promise, and the seed, so that the failure can be played again. */
export function describeFailure(seed: number, { broken }: Outcome) {
  const promiseOf = (message: string) => message.split(':')[0];
  const firsts = [...new Set(broken.map(promiseOf))].map((promise) =>
    broken.find((message) => promiseOf(message) === promise),
  );
  return `Seed ${seed}:\n  ${firsts.join('\n  ')}\nReplay it with: npm run soak -- --seed ${seed}`;
}
