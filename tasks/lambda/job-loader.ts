import { defineJob, WorkflowError, type Job } from '../../workflows/job/index.ts';
import { MINUTE } from '../../workflows/schedule/index.ts';
import { forgetOldTokens, hasPassword, rememberSecret } from '../../workflows/secrets/index.ts';
import { describeError } from '../shared/error-info.ts';
import type { Services } from '../shared/services.ts';
import { configure, isLocal } from './connect.ts';
import { checkWorkerFiles, importSafely } from './load-failures.ts';

const SECRETS_MAX_AGE = 5 * MINUTE;

/** Loads the secrets and then the job, whose module may read them as it is imported. */
export class JobLoader {
  private job: Job | undefined;
  private secrets: Map<string, string> | undefined;
  private checkedAt = -Infinity;
  private imports = 0;

  constructor(private readonly services: Services) {}

  /** Runs `work` on the job. After trouble the secrets are read again, since a rotation may be the cause. */
  async use<Result>(
    work: (job: Job) => Promise<Result>,
    wentWrong?: (result: Result) => boolean,
  ): Promise<Result> {
    forgetOldTokens();
    if (this.services.clock.now() - this.checkedAt >= SECRETS_MAX_AGE) await this.refreshSecrets();
    let healthy = false;
    try {
      this.job ??= await importJob(this.services, this.imports++);
      const result = await work(this.job);
      healthy = !wentWrong?.(result);
      return result;
    } finally {
      if (!healthy) this.checkedAt = -Infinity;
    }
  }

  private async refreshSecrets(): Promise<void> {
    const { settings, logger, clock } = this.services;
    const known = this.secrets;
    const current = await readSecrets(settings.secrets).catch((error: unknown) => {
      if (!known) throw error;
      logger.warn('Could not read the secrets again', { error: describeError(error) });
      return known;
    });
    if (this.job && [...current].some(([name, value]) => known?.get(name) !== value)) {
      // The job's clients hold the old value. No store is claimed yet, so starting afresh costs no attempt.
      logger.info('A secret was rotated; restarting');
      process.exit(0);
    }
    for (const [name, value] of current) {
      process.env[name] = value;
      rememberSecret(value, name);
    }
    for (const value of Object.values(process.env)) if (value && hasPassword(value)) rememberSecret(value);
    this.secrets = current;
    this.checkedAt = clock.now();
  }
}

async function readSecrets(names: readonly string[]): Promise<Map<string, string>> {
  if (names.length === 0) return new Map();
  if (!isLocal) return (await import('./secrets.ts')).fetchSecrets(configure(5000), names);
  const missing = names.filter((name) => !process.env[name]);
  if (missing.length > 0) {
    const remedy = 'With --local, secrets come from the shell or from .env, so set it there.';
    throw new WorkflowError(
      'InvalidJob',
      `The job's secret ${missing.join(' and ')} has no value. ${remedy}`,
    );
  }
  return new Map(names.map((name) => [name, process.env[name] ?? '']));
}

async function importJob({ clock }: Services, earlierTries: number): Promise<Job> {
  // Node answers a failed import with the same error for as long as the function is warm, unless the URL differs.
  const anew = `./job.mjs?try=${earlierTries}`;
  if (earlierTries === 0) checkWorkerFiles();
  const entry = await importSafely<{ default: unknown }>(clock, () =>
    earlierTries === 0 ? import('daywheel-entry') : import(anew),
  );
  // An entry that was compiled to CommonJS arrives wrapped twice.
  const job = (entry.default as { default?: unknown } | undefined)?.default ?? entry.default;
  if (typeof job !== 'object' || job === null || !('run' in job)) {
    throw new WorkflowError('InvalidJob', "The job's entry must end with: export default defineJob({ ... })");
  }
  return defineJob(job as Job);
}
