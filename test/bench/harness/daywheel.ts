import assert from 'node:assert/strict';
import { join } from 'node:path';
import { StoreJob, type StoreJobProps } from '../../../infra/index.ts';
import { settingsOf } from '../../../infra/settings.ts';
import { readDeployment } from '../../../local/assembly/deployment.ts';
import type { Usage } from '../../../local/index.ts';
import type { Settings } from '../../../workflows/job/settings.ts';
import { slotAt, type Slot } from '../../../workflows/schedule/slots.ts';
import { scratchFolder } from './benchmark.ts';
import { LENGTHS, type Lengths } from './fleet.ts';
import { recordItems, writeItems } from './ledger.ts';
import { oneAtEachStage, playPast, type Past } from './past.ts';
import { execute, synthesize, withRuntime, workload } from './runtime.ts';

export const JOB_NAME = 'sync-products';

/** A synthesized job, and the slot of it that is current. */
export interface BenchJob {
  readonly assembly: string;
  readonly settings: Settings;
  readonly slot: Slot;
  /** Is played when it is first asked for. */
  readonly past: () => Promise<Past>;
}

/** @param entry A file in the `jobs` folder. */
export function synthesizeJob(props: Partial<StoreJobProps> = {}, entry = 'waiting.ts'): BenchJob {
  const all = { jobName: JOB_NAME, entry: join(__dirname, '../jobs', entry), ...props };
  const settings = settingsOf(all);
  const assembly = synthesize((stack) => new StoreJob(stack, 'Job', all));
  const slot = slotAt(Date.now(), settings);
  let played: Promise<Past[]> | undefined;
  return { assembly, settings, slot, past: async () => (await (played ??= playPast(settings, slot)))[0] };
}

/** What to run one slot on. */
export interface SlotOptions {
  readonly ids: readonly string[];
  readonly lengths?: Lengths;
  /** Gives every store a full history, whose last run took up to a quarter more or less than this. Without it, it is the job's first day. */
  readonly lastLengths?: Lengths;
  readonly meterCapacity?: boolean;
  readonly env?: Record<string, string>;
  /** Whether every store is meant to fail. */
  readonly fails?: boolean;
}

/** What one slot took. */
export interface SlotRun {
  /** From the execution's start to its end, cold starts included. */
  readonly seconds: number;
  readonly usage: Usage;
  readonly past?: Past;
}

/** Runs one scheduled slot from cold, and checks that its verdict counts every store. */
export async function runSlot(job: BenchJob, options: SlotOptions): Promise<SlotRun> {
  const { assembly, slot } = job;
  const { ids, lengths, lastLengths, meterCapacity, fails } = options;
  const directory = scratchFolder();
  const past = lastLengths && (await job.past());
  if (past) {
    const lastMs = (id: string, index: number): number =>
      Math.round(LENGTHS[lastLengths](id) * (0.75 + (index % 51) / 100));
    await writeItems(
      directory,
      readDeployment(assembly, {}).tables[0],
      recordItems(ids, oneAtEachStage(past), lastMs),
    );
  }
  const env = { ...workload(ids, lengths), ...options.env };
  return withRuntime({ assembly, directory, meterCapacity, env }, async (runtime) => {
    const { seconds, output, cause } = await execute(runtime, { at: slot.time, trigger: 'schedule' });
    if (fails) assert.match(cause!, new RegExp(`${ids.length} of ${ids.length} stores failed`));
    else assert.equal(JSON.parse(output ?? '{}').succeeded, ids.length, cause);
    return { seconds, usage: runtime.usage(), past };
  });
}
