import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { format } from 'node:util';
import type { WorkerOptions } from 'node:worker_threads';
import { WorkflowError } from '../../workflows/job/index.ts';
import type { Clock } from '../../workflows/schedule/index.ts';
import { describeError } from '../shared/error-info.ts';
import { asMissingCode, pathInAsset } from '../shared/missing-code.ts';

const LONGEST_IMPORT_SECONDS = 30;
const TOO_SLOW = `was not imported within ${LONGEST_IMPORT_SECONDS} seconds. Move what it awaits at the top level into stores or run.`;

/** Undoes a change to the process. */
type Undo = () => void;

/**
 * Imports the job, and turns each way in which that can fail into an `InvalidJob` with the cause.
 * If the process ended instead, Lambda would report only that, and the state machine would try eight more times.
 */
export function importSafely<Module>(clock: Clock, load: () => Promise<Module>): Promise<Module> {
  const undos: Undo[] = [];
  return new Promise<Module>((resolve, reject) => {
    const fail = (what: string): void => reject(new WorkflowError('InvalidJob', `The job's entry ${what}`));
    const threw = (error: unknown): true => {
      const { name, message } = describeError(error);
      fail(`threw while it was imported. ${asMissingCode(error)?.message ?? `${name}: ${message}`}`);
      return true;
    };
    const exited = (code: string, printed: string): void =>
      fail(`called process.exit(${code}) while it was imported. ${printed}`.trim());
    const timer = clock.after(LONGEST_IMPORT_SECONDS * 1000, () => fail(TOO_SLOW));
    undos.push(interceptCrashes(threw), ...interceptExit(exited), timer);
    load().then(resolve, threw);
  }).finally(() => undos.forEach((undo) => undo()));
}

/** Fails with `InvalidJob` if the work lacks a file or a package, whether it throws that or a callback does. */
export function failOnMissingCode<Result>(work: () => Promise<Result>): Promise<Result> {
  let undo: Undo;
  return new Promise<Result>((resolve, reject) => {
    const failIfMissing = (error: unknown): boolean => {
      const missing = error instanceof WorkflowError ? undefined : asMissingCode(error);
      if (missing) reject(new WorkflowError('InvalidJob', missing.message));
      return missing !== undefined;
    };
    undo = interceptCrashes(failIfMissing);
    work().then(resolve, (error: unknown) => failIfMissing(error) || reject(error));
  }).finally(() => undo());
}

/** Makes `new Worker` throw if its file is not in the asset. Node would report that later, when nothing listens. */
export function checkWorkerFiles(): void {
  const root = process.env.LAMBDA_TASK_ROOT;
  if (!root) return;
  const threads = process.getBuiltinModule('node:worker_threads');
  threads.Worker = class Worker extends threads.Worker {
    constructor(file: string | URL, options?: WorkerOptions) {
      const path = file instanceof URL && file.protocol === 'file:' ? fileURLToPath(file) : file;
      const inAsset = typeof path === 'string' && !options?.eval && pathInAsset(path, { root: root! });
      if (inAsset) createRequire(`${root}/`).resolve(`${root}/${inAsset}`);
      super(file, options);
    }
  };
}

/** Offers each uncaught exception to `handle`. The usual listeners get only those for which it returns false. */
function interceptCrashes(handle: (error: Error) => boolean): Undo {
  const usual = process.listeners('uncaughtException');
  const listener: NodeJS.UncaughtExceptionListener = (error, origin) => {
    if (!handle(error)) for (const other of usual) other(error, origin);
  };
  process.removeAllListeners('uncaughtException').on('uncaughtException', listener);
  return () => {
    process.off('uncaughtException', listener);
    for (const other of usual) process.on('uncaughtException', other);
  };
}

/** Makes `process.exit` throw. Code that checks its settings prints what is wrong and then exits, so that text is kept. */
function interceptExit(onExit: (code: string, printed: string) => void): Undo[] {
  const lines: string[] = [];
  const keepLine = (...parts: unknown[]): void => void lines.push(format(...parts));
  return [
    ...(['log', 'warn', 'error'] as const).map((method) => callBefore(console, method, keepLine)),
    callBefore(process, 'exit', (code = 0) => {
      onExit(format(code), describeError(lines.slice(-3).join('\n')).message);
      throw new Error('process.exit was called while the job was imported.');
    }),
  ];
}

/** Calls `first` before each call of a method, until that is undone. A wrapper that the job adds meanwhile stays. */
function callBefore<Name extends string>(
  owner: Record<Name, (...parts: never[]) => unknown>,
  name: Name,
  first: (...parts: unknown[]) => void,
): Undo {
  const original = owner[name];
  let active = true;
  const wrapper = (...parts: never[]): unknown => {
    if (active) first(...parts);
    return original.apply(owner, parts);
  };
  owner[name] = wrapper;
  return () => {
    active = false;
    if (owner[name] === wrapper) owner[name] = original;
  };
}
