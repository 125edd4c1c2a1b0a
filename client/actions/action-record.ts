import { randomUUID } from 'node:crypto';
import { inspect } from 'node:util';
import { writeAction, type Deed, type Signature } from '../../ledger/job/index.ts';
import { safeText } from '../../workflows/secrets/index.ts';
import type { DeployedJob, NamedJob } from '../aws/deployed-job.ts';
import { askFront } from '../aws/invoke.ts';
import { explain, OperationError, UsageError } from '../errors.ts';

/** Who is acting on a job, and why. The client, the command and the console each put one on the job that they pass to an action. */
export interface Intent {
  /** A function is called only once there is something to record. */
  readonly actor: string | (() => Promise<string>);
  readonly reason?: string | undefined;
}

const MAX_LENGTH = 500;

/** @throws UsageError if the reason is not text, before anything has been done. */
export function actingOn<Job extends NamedJob>(job: Job, intent: Intent): Job {
  const { reason } = intent;
  if (reason !== undefined && typeof reason !== 'string') {
    throw new UsageError(`reason is ${inspect(reason, { depth: 0 })}. Give text.`);
  }
  return { ...job, intent };
}

/** For an action that is only a part of another, whose row tells of both. */
export function unrecorded(job: DeployedJob): DeployedJob {
  return { ...job, intent: undefined };
}

/** What an action sends to a function that both acts and writes the row. */
export async function signatureOf({ intent, clock }: NamedJob): Promise<Signature | undefined> {
  if (!intent) return undefined;
  const { actor, reason = '' } = intent;
  return {
    actor: safeText(typeof actor === 'string' ? actor : await actor(), MAX_LENGTH),
    reason: safeText(reason, MAX_LENGTH) || undefined,
    id: randomUUID(),
    at: clock.now(),
  };
}

/** Writes the row of a long action that has passed its checks. If this fails, the action does not start. */
export async function recordStart(job: DeployedJob, deed: Deed): Promise<void> {
  const by = await signatureOf(job);
  if (!by) return;
  // An operator may not write a store's partition.
  if (deed.storeId === undefined) await writeAction(job, by, deed);
  else await askFront(job, 'recordAction', { storeId: deed.storeId, deed, by }, 'record the action');
}

/** Writes the row of an action that has taken effect. */
export async function recordDone(job: DeployedJob, deed: Deed): Promise<void> {
  await recordStart(job, deed).catch((cause: unknown) => {
    throw new OperationError(
      `That took effect, but who did it could not be recorded. ${explain(cause).message}`,
      { cause },
    );
  });
}
