import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { lookupNotices } from '../assembly/lookups.ts';
import { FolderInUse } from '../dynamodb/storage.ts';
import { userVariables } from '../env-file.ts';
import { cannotWrite, isWriteFault, LocalRuntimeError, prepareFolder } from '../folder.ts';
import type { Runtime, RuntimeOptions } from '../runtime.ts';
import { lastAssembly, synthesize, unchangedAssembly, type Synthesis } from './assemblies.ts';
import { findProject, type Project } from './cdk-app.ts';
import { joinHost, recordPath } from './guest.ts';
import { Host } from './host.ts';

/** How long another command may hold the folder without answering, as it does while it starts or closes. */
const PATIENCE_MS = 30_000;

/** Which app to run, and how. `onLog` hears nothing when the runtime is another command's. */
export interface OpenOptions extends Pick<RuntimeOptions, 'env' | 'schedules' | 'onLog' | 'machines'> {
  /** The folder of the app's cdk.json, or one below it. */
  readonly cwd: string;
  /** Context for the app, as the cdk command's `-c` gives it. */
  readonly context?: Record<string, string>;
  /** Whether to load the app again whenever it or .env changes, unless the runtime is another command's. @default false */
  readonly watch?: boolean;
  /** Whether the assembly that ran last will do, as it does for a caller that only reads. Not with `watch`. @default false */
  readonly reuseAssembly?: boolean;
  /** Gets sentences for the user: that the app is being synthesized, was loaded again or failed, or why closing waits. */
  readonly onNotice?: (message: string) => void;
}

/**
 * What `--local` does: synthesizes the app in cdk.json, and runs it with its state in
 * `.daywheel/`. If another command is running it already, this one joins that runtime, whose `close()` then waits,
 * and synthesizes only if something that the app reads has changed.
 */
export async function openRuntime(options: OpenOptions): Promise<Runtime> {
  const project = findProject(options.cwd, options.env, options.context);
  try {
    return await open(project, options);
  } catch (cause) {
    const isOurs = (cause as NodeJS.ErrnoException).path?.startsWith(project.directory) ?? true;
    if (!isWriteFault(cause) || !isOurs) throw cause;
    throw new LocalRuntimeError(cannotWrite(project.directory, cause), { cause });
  }
}

async function open(project: Project, options: OpenOptions): Promise<Runtime> {
  const {
    env,
    schedules,
    watch,
    reuseAssembly,
    onLog,
    machines,
    onNotice: notify = (): void => {},
  } = options;
  const { root, directory } = project;
  prepareFolder(directory);
  const reused = reuseAssembly ? lastAssembly(project) : undefined;
  // An app may also depend on the date, so a command that is alone, or that will watch the app, always synthesizes.
  const mayJoin = !watch && existsSync(recordPath(project));
  const ready = reused ?? (mayJoin ? unchangedAssembly(project) : undefined);
  if (!ready) notify('Synthesizing the CDK app...');
  const synthesis = ready ? undefined : await synthesize(project);
  const assembly = ready ?? synthesis!.assembly;
  if (!reused) for (const notice of lookupNotices(assembly)) notify(notice);
  // A command that only looks would start the job's code for a waiting message, and then end it half-way.
  const holdMessages = reuseAssembly;
  const settings = {
    assembly,
    holdMessages,
    directory,
    env,
    envFile: join(root, '.env'),
    schedules,
    onLog,
    machines,
  };

  // The folder's lock, which dies with its holder, decides who is the host. A record left by a kill decides nothing.
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(50)) {
    try {
      return hosting(
        await Host.start(project, settings, watch),
        project,
        watch ? synthesis : undefined,
        notify,
      );
    } catch (error) {
      if (!(error instanceof FolderInUse) || Date.now() > deadline) throw error;
    }
    if (schedules) {
      throw new LocalRuntimeError(
        `Another daywheel command is running the app in ${root}. Stop it and start this one first: the others can then join it.`,
      );
    }
    const joined = await joinHost(
      project,
      { assembly, isReused: reused !== undefined, variables: userVariables(settings) },
      notify,
    );
    if (joined) return joined;
  }
}

function hosting(
  host: Host,
  project: Project,
  watched: Synthesis | undefined,
  notify: (message: string) => void,
): Runtime {
  const { endpoint, region, account, credentials } = host.runtime;
  const stop = new AbortController();
  const watching =
    watched &&
    import('./watch.ts').then(({ watchApp }) =>
      watchApp(project, watched, { signal: stop.signal, load: (next) => host.load(next), notify }),
    );
  return {
    endpoint,
    region,
    account,
    credentials,
    get environment(): Runtime['environment'] {
      return host.runtime.environment;
    },
    async close(): Promise<void> {
      stop.abort();
      await watching;
      await host.close(() =>
        notify('Waiting for the other daywheel commands that use this runtime to finish...'),
      );
      const { queues } = host.runtime;
      const left = queues.paused ? 0 : queues.backlog();
      if (left > 0) {
        notify(
          `Messages left in the local queue: ${left}. The next command that runs the job's code delivers them.`,
        );
      }
    },
  };
}
