import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readRecord, writeWhole } from '../folder.ts';
import { describeRun, runApp, type Project } from './cdk-app.ts';
import { isUpToDate, recordInputs } from './inputs/app-inputs.ts';

const { version: VERSION } = require('daywheel/package.json') as { version: string };

/** A file in each finished assembly, which names the version of Daywheel and the `-c` values that made it. */
const MADE_BY = 'made-by.json';

/** A file in the state folder, which names the assembly that ran last. */
const LAST_RUN = 'last-assembly.json';

/** By then a synthesis has finished, and an invocation that began on a replaced assembly has ended. */
const IN_USE_MS = 20 * 60_000;

/** By then a command that made or chose an assembly has handed it to a runtime. */
const HANDOVER_MS = 60_000;

/** A cloud assembly that was just made. */
export interface Synthesis {
  readonly assembly: string;
  /** When the app began to run, in epoch milliseconds by the file system's clock. */
  readonly startedAt: number;
}

/** Makes a new cloud assembly. Each has its own folder, since running functions still load code from the old one. */
export async function synthesize(project: Project): Promise<Synthesis> {
  const assembly = mkdtempSync(join(folderOf(project), 'app-'));
  const startedAt = statSync(assembly).ctimeMs;
  try {
    const run = describeRun(project);
    await runApp(project, run, assembly);
    recordInputs(project, run, assembly, startedAt);
    writeWhole(join(assembly, MADE_BY), JSON.stringify({ version: VERSION, context: project.context }));
    return { assembly, startedAt };
  } catch (error) {
    rmSync(assembly, { recursive: true, force: true });
    throw error;
  }
}

/** The assembly that ran last in this folder, if it is still there and this version of Daywheel made it, with the `-c` values if any are given. */
export function lastAssembly(project: Project): string | undefined {
  const name = readRecord<{ name?: string }>(join(project.directory, LAST_RUN))?.name;
  if (!name) return undefined;
  const assembly = join(folderOf(project), name);
  if (readRecord<{ version?: string }>(join(assembly, MADE_BY))?.version !== VERSION) return undefined;
  if (project.context && !isDeepStrictEqual(contextOf(assembly), project.context)) return undefined;
  markUsed(assembly);
  return assembly;
}

/** The assembly that ran last, if nothing that it was made from has changed. */
export function unchangedAssembly(project: Project): string | undefined {
  const assembly = lastAssembly(project);
  return assembly && isUpToDate(assembly, describeRun(project)) ? assembly : undefined;
}

/** The `-c` values with which an assembly was made. */
export function contextOf(assembly: string): Record<string, string> {
  return readRecord<Pick<Project, 'context'>>(join(assembly, MADE_BY))?.context ?? {};
}

/** Keeps an assembly from being removed for a while. */
export function markUsed(assembly: string): void {
  if (existsSync(assembly)) utimesSync(assembly, new Date(), new Date());
}

/**
 * Records the assembly that the folder's runtime now runs, and removes those that nothing can still be using.
 * @param isFirst Whether the runtime has only just started, so that no function is running on an earlier assembly.
 */
export function markRunning(project: Project, current: string, isFirst: boolean): void {
  writeWhole(join(project.directory, LAST_RUN), JSON.stringify({ name: basename(current) }));
  const folder = folderOf(project);
  for (const assembly of readdirSync(folder).map((name) => join(folder, name))) {
    const usedAt = statSync(assembly, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const keptFor = isFirst && existsSync(join(assembly, MADE_BY)) ? HANDOVER_MS : IN_USE_MS;
    if (assembly !== current && Date.now() - usedAt > keptFor) {
      rmSync(assembly, { recursive: true, force: true });
    }
  }
}

function folderOf({ directory }: Project): string {
  const folder = join(directory, 'assemblies');
  mkdirSync(folder, { recursive: true });
  return folder;
}
