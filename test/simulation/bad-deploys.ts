import { resume } from '../../client/actions/pause.ts';
import { jobStatus } from '../../client/views/status.ts';
import { readSlotRecords } from '../../ledger/slots/slot-records.ts';
import { needsAction, type Run } from '../../ledger/store/run.ts';
import type { StoreRecord } from '../../ledger/store/record.ts';
import { NeedsAction } from '../../workflows/job/errors.ts';
import { DAY, MINUTE, slotStart } from '../../workflows/schedule/slots.ts';
import type { Audit } from './audit.ts';
import { isRefusal, type Cast } from './operator-desk.ts';
import type { Call } from './witness.ts';
import type { Invocation } from './world/invocation.ts';
import { deployedJob } from './world/operator.ts';

/** The second failure halts the job, and the third success proves the version. */
export const CANARY = { stores: 4, failedPercent: 25 };
const HALTING = 2;

const BUGS = [
  () => Promise.reject(new TypeError('undefined is not a function')),
  () => Promise.reject(new NeedsAction('401')),
  (invocation: Invocation) => invocation.exit(),
];

/** A version under which no store succeeds. */
interface BadVersion {
  readonly bug: (invocation: Invocation) => Promise<never>;
  /** The stores that were well when it came, those of them that its slots have called, and since when each has been failed. */
  readonly well: Set<string>;
  readonly touched: Set<string>;
  readonly failedAt: Map<string, number>;
  firstSelectAt?: number;
  isAccepted?: boolean;
}

/** Deploys bad versions, and good ones during an outage, to a job with `canary`, and checks how far they get. */
export class BadDeploys {
  private readonly versions = new Map<string, BadVersion>();
  private readonly slotRounds = new Set<string>();
  private deploys = 0;
  private outageEnds = 0;
  private mendedAt = 0;

  constructor(
    private readonly cast: Cast,
    audit: Audit,
  ) {
    const { world, fleet, witness } = cast;
    fleet.sabotage = async (call) => {
      const { invocation, lease, context } = call;
      const bad = this.versions.get(lease.code);
      if (!bad && world.clock.now() >= this.outageEnds) return;
      audit.harm({ round: lease.round, storeIds: [context.storeId] });
      if (bad) this.touch(bad, call);
      await invocation.sleep(50);
      await (bad?.bug(invocation) ?? Promise.reject(new Error('Bad gateway')));
    };
    world.on('record', (record, _from, changed) => this.wrote(record, changed));
    world.on('erased', (id) => this.versions.forEach(({ well }) => well.delete(id)));
    world.on(
      'ended',
      (invocation, state) => invocation.name === 'select' && this.selected(invocation, state),
    );
    world.on('write', ({ proved = [] }) => {
      const code = proved.find((one) => this.versions.has(one) && !this.versions.get(one)!.isAccepted);
      if (code) witness.fail('Canary', `The bad version ${code} has proved itself`);
    });
  }

  /** What happens to the code between two slots. */
  async betweenSlots() {
    const { world, count } = this.cast;
    const { chance, clock } = world;
    const { health } = await jobStatus(deployedJob(this.cast.machine));
    if (health === 'halted') {
      count(this.versions.has(world.codeVersion) ? 'bad version halted' : 'good version halted');
    }
    if (health === 'halted' && chance.odds(0.2)) return this.accept();
    if (chance.odds(0.3)) return;
    const wasBad = this.versions.has(world.codeVersion);
    world.codeVersion = `release ${++this.deploys}`;
    if (wasBad && chance.odds(0.7)) return count('fix deployed');
    if (chance.odds(0.4)) return void (this.outageEnds = clock.now() + chance.pick([0.5, 1]) * DAY);
    const needsNothingMore = ({ lease, runs }: StoreRecord) =>
      !lease && runs.length > 0 && runs.every(({ status }) => status === 'succeeded');
    this.versions.set(world.codeVersion, {
      bug: chance.pick(BUGS),
      well: new Set(
        [...this.cast.witness.records.values()].filter(needsNothingMore).map(({ storeId }) => storeId),
      ),
      touched: new Set(),
      failedAt: new Map(),
    });
  }

  /** Ends the outage, or deploys a fix, and gives no command. */
  mend() {
    const { world } = this.cast;
    this.outageEnds = 0;
    if (this.versions.has(world.codeVersion)) world.codeVersion = 'fix';
    this.mendedAt = world.clock.now();
  }

  /** Some ticks later the job runs again, and has judged each recent slot that the halt had cost it. */
  async checkMended(from: number) {
    const { world, machine, witness, count } = this.cast;
    const { health, halt } = await jobStatus(deployedJob(machine));
    if (health === 'halted') {
      return witness.fail('Canary', `All is well again, and the job is still halted: ${halt?.reason}`);
    }
    if (!world.settings.catchUp) return;
    for (const { slot, executionArn, startedAt, summary, paused, halted } of await readSlotRecords(
      world.direct,
      from,
      world.clock.now(),
    )) {
      const { error } = await machine.describe(executionArn);
      // A slot that had judged its stores before the halt refused its redrive is red for those, and is left to a redrive.
      // One that fell into an operator's pause as well is left to a backfill.
      const isLeft = summary ?? (paused && !halted);
      if (error === 'JobHalted' && !isLeft && slot.buckets === world.settings.buckets) {
        witness.fail('Canary', `${slot.time} was halted, and has not been caught up`);
      }
      if (executionArn.includes('catch-up') && startedAt > Math.max(this.mendedAt, slotStart(slot))) {
        count('slot caught up after a fix');
      }
    }
  }

  private async accept() {
    const { world, machine, witness, count } = this.cast;
    const job = deployedJob(machine);
    const bad = this.versions.get(job.codeVersion);
    if (bad) bad.isAccepted = true;
    try {
      await world.clock.until(resume(job, { acceptCode: true }));
    } catch (error) {
      if (isRefusal(error)) return;
      throw error;
    }
    if ((await jobStatus(job)).health === 'halted') {
      witness.fail(13, 'resume accepted the code, and the halt stays');
    }
    count('code accepted');
  }

  /** A store gives up its place only after five minutes, so until then the version has had its few stores at most. */
  private touch(bad: BadVersion, { lease, context }: Call) {
    const { world, witness, count } = this.cast;
    if (bad.isAccepted || !this.slotRounds.has(lease.round.key) || !bad.well.has(context.storeId)) return;
    bad.touched.add(context.storeId);
    if (bad.touched.size === CANARY.stores) count('bad version had its few stores');
    if (
      bad.touched.size > CANARY.stores &&
      world.clock.now() < (bad.firstSelectAt ?? 0) + 5 * MINUTE - 1000
    ) {
      witness.fail(
        'Canary',
        `The slots of ${lease.code} have touched ${bad.touched.size} stores that were well`,
      );
    }
  }

  /** Once enough stores have failed, no slot hands any store out. */
  private selected({ services, startedAt }: Invocation, state) {
    const bad = this.versions.get(services.codeVersion);
    if (bad) bad.firstSelectAt = Math.min(bad.firstSelectAt ?? Infinity, startedAt);
    if (state?.scope !== 'wholeSlot' || !state.round) return;
    this.slotRounds.add(state.round.key);
    if (!bad || bad.isAccepted || state.pass.due === 0) return;
    const failed = [...bad.failedAt].filter(([id, at]) => bad.well.has(id) && at < startedAt);
    if (failed.length >= HALTING) {
      this.cast.witness.fail(
        'Canary',
        `${state.slot.time} went on after ${failed.length} stores had failed under ${services.codeVersion}`,
      );
    }
  }

  private wrote({ storeId, lease }: StoreRecord, changed: Run[]) {
    for (const [code, { well, touched, failedAt }] of this.versions) {
      if ((lease && lease.code !== code) || (changed.length > 0 && !touched.has(storeId))) {
        well.delete(storeId);
      }
      for (const run of changed) {
        const hasFailed = (run.status === 'failed' || needsAction(run)) && run.codes.at(-1) === code;
        if (hasFailed) failedAt.set(storeId, this.cast.world.clock.now());
        else failedAt.delete(storeId);
        if (run.status === 'unselected') well.delete(storeId);
      }
    }
  }
}
