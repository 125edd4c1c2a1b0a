import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { digest, readRecord, writeWhole } from '../../folder.ts';
import { bundledFiles, isInPackage } from '../app-files.ts';
import { contextFileOf, traceFileOf, withAncestors, type AppRun, type Project } from '../cdk-app.ts';
import { runsOnlyNode } from './commands.ts';
import { importableIn, stampOf, type Aspect, type Stamped } from './stamps.ts';
import type { TraceLine } from './tracer.ts';

/** All that an assembly was made from. */
interface Inputs {
  /** A digest of the app's command line, context and variables. */
  readonly run: string;
  readonly paths: Stamped[];
}

const INPUTS = 'made-from.json';

/** The caches, logs and scratch folders of tsx, npm, the CDK, Node and the bundler, which change in every run. */
const SCRATCH = [
  /\/tsx-(cache-)?\w+(\/\d+-[\da-f]+)?$/,
  /\/(_logs(\/[^/]+\.log)?|_cacache\/.*|_update-notifier-last-checked)$/,
  /\/cache\/fingerprints(\/[\da-f]+\.json.*)?$/,
  /\/(node-compile-cache|daywheel-bundling-\w{6})(\/|$)/,
];

/** In a file's folder or above it, these decide what its imports mean. Package managers rewrite the hidden ones. */
const RESOLUTION_FILES = [
  'package.json',
  'tsconfig.json',
  ...['.package-lock.json', '.modules.yaml', '.yarn-integrity', '.yarn-state.yml'].map((name) =>
    join('node_modules', name),
  ),
];

/**
 * Notes in a new assembly what it was made from. Nothing is noted if some of that is unknown, or changed while the
 * app ran, and such an assembly is never up to date.
 * @param startedAt When the app began to run, by the file system's clock.
 */
export function recordInputs(project: Project, run: AppRun, assembly: string, startedAt: number): void {
  const traced = takeTrace(assembly);
  if (!traced || !runsOnlyNode(run.command)) return;
  const isInput = (path: string): boolean =>
    !path.startsWith(project.directory + sep) &&
    !SCRATCH.some((pattern) => pattern.test(path.replaceAll(sep, '/')));
  const read = traced.filter(([, path]) => isInput(path));
  const bundled = bundledFiles(assembly).filter(isInput);
  if (!bundled.every((file) => existsSync(file))) return;

  const ownFiles = [...read.map(([, path]) => path), ...bundled].filter(
    (path) => !isInPackage(path) && changeTime(path) !== undefined,
  );
  const untraced = [
    ...[join(project.root, '.env'), ...bundled].map((file) => stamp('file', file)),
    ...surroundingsOf(ownFiles),
  ];
  const paths = [...new Map([...read, ...untraced].map((one) => [one.join(), one])).values()];
  if (paths.some(([, path]) => (changeTime(path) ?? 0) >= startedAt)) return;
  writeWhole(join(assembly, INPUTS), JSON.stringify({ run: digestOf(run), paths } satisfies Inputs));
}

/** Whether this run of the app would start from just what the assembly was made from. */
export function isUpToDate(assembly: string, run: AppRun): boolean {
  const inputs = readRecord<Inputs>(join(assembly, INPUTS));
  return (
    inputs?.run === digestOf(run) &&
    inputs.paths.every(([aspect, path, was]) => stampOf(aspect, path) === was)
  );
}

/** What the app's processes read, if the tracer saw all of it. */
function takeTrace(assembly: string): Stamped[] | undefined {
  const file = traceFileOf(assembly);
  if (!existsSync(file)) return undefined;
  const lines = readFileSync(file, 'utf8').split('\n').filter(Boolean);
  rmSync(file);
  const trace = lines.map((line) => JSON.parse(line) as TraceLine);
  if (!trace.every((line) => line !== 'untraceable')) return undefined;
  // The CDK always reads its context. If no traced process did, the app ran without the tracer.
  return trace.some(([, path]) => path === contextFileOf(assembly)) ? trace : undefined;
}

/** Node and esbuild resolve imports in native code, which is not traced. So all that could sway them counts as read. */
function surroundingsOf(files: string[]): Stamped[] {
  // A new `prices.ts` would take the place of `prices/index.ts`.
  const indexed = files.filter((file) => basename(file).startsWith('index.')).map(dirname);
  const folders = [...new Set([...files, ...indexed].map(dirname))];
  return [
    ...folders.map((folder) => stamp('importable', folder)),
    ...[...new Set(folders.flatMap(withAncestors))].flatMap((folder) => [
      stamp('names', join(folder, 'node_modules')),
      ...RESOLUTION_FILES.map((name) => stamp('file', join(folder, name))),
    ]),
    // One of these may have been saved after the app looked for it, which its time of change then shows.
    ...folders.flatMap((folder) => importableIn(folder).map(({ name }) => stamp('file', join(folder, name)))),
  ];
}

function stamp(aspect: Aspect, path: string): Stamped {
  return [aspect, path, stampOf(aspect, path)];
}

/** When a file last changed. A folder has no such time, and neither has a path that leads nowhere. */
function changeTime(path: string): number | undefined {
  const stats = existsSync(path) ? statSync(path, { throwIfNoEntry: false }) : undefined;
  return stats?.isFile() ? stats.ctimeMs : undefined;
}

function digestOf({ command, context, env }: AppRun): string {
  const variables = Object.keys(env)
    .toSorted()
    .map((name) => [name, env[name]]);
  return digest(JSON.stringify([process.version, command, context, variables]));
}
