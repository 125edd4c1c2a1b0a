import type { DeployedJob } from '../../../client/aws/index.ts';
import { UsageError } from '../../../client/errors.ts';
import {
  findSlot,
  OUTCOMES,
  SlotStores,
  type FoundSlot,
  type StoreOutcome,
  type StorePage,
} from '../../../client/views/index.ts';
import { parseTime, SECOND } from '../../../workflows/schedule/index.ts';
import { Refusal } from '../refusal.ts';
import { jobRoute, type Call, type DataRoute } from './route.ts';

/** Hosts commonly end a request after 30 seconds. */
const LONGEST_READ = 20 * SECOND;

export const SLOT_ROUTES: readonly DataRoute[] = [
  jobRoute('GET', '/slots/:time', 'read', async (job, call) => {
    const found = await slotOf(job, call);
    return call.reads.get(['detail', job.name, found.slot], () => call.details.read(job, found));
  }),
  jobRoute('GET', '/slots/:time/stores', 'read', listStores),
];

function slotOf(job: DeployedJob, { params, fields, reads }: Call): Promise<FoundSlot> {
  const time = parseTime(params.time ?? '', "The slot's time");
  const buckets = fields.count('buckets');
  return reads.get(['slot', job.name, time, buckets], () => findSlot(job, time, buckets));
}

/**
 * A large roster is checked against the ledger over several requests, and each may reach a server that has seen none
 * of the others. So the page says in `atLeast` how many stores it wants checked, and the answer waits for those.
 */
async function listStores(job: DeployedJob, call: Call): Promise<StorePage> {
  const { fields, rosters } = call;
  const filter = {
    outcome: outcomeOf(fields.text('outcome')),
    search: fields.text('q'),
    page: fields.count('page'),
  };
  const atLeast = fields.count('atLeast') ?? 0;
  const { record } = await slotOf(job, call);
  if (!record) throw new Refusal(404, 'This slot has not started, so it has no roster.');
  const version = `${record.rosterKey} ${record.executionArn}`;
  const opening = rosters.get(version) ?? SlotStores.open(job, record);
  rosters.set(version, opening);
  opening.catch(() => rosters.delete(version));
  const stores = await opening;
  for (const endAt = job.clock.now() + LONGEST_READ; ; await job.clock.sleep(SECOND / 4)) {
    const page = await stores.list(record, filter);
    if (page.unread === 0 || page.total - page.unread >= atLeast || job.clock.now() >= endAt) return page;
  }
}

function outcomeOf(text: string | undefined): StoreOutcome | undefined {
  const outcome = OUTCOMES.find((known) => known === text?.toLowerCase());
  if (text === undefined || outcome) return outcome;
  throw new UsageError(`outcome is ${JSON.stringify(text)}. Use one of ${OUTCOMES.join(', ')}.`);
}
