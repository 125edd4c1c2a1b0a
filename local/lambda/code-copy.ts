import { copyFileSync, cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { FunctionSpec } from '../assembly/deployment.ts';
import { LocalRuntimeError } from '../folder.ts';
import { makeReadOnly } from './read-only.ts';

/** A function's files, laid out as on Lambda and away from the project. */
export interface CodeCopy {
  /** Holds all the rest, and stands for `/`. */
  readonly root: string;
  /** Stands for `/var/task`. */
  readonly task: string;
  /** Stands for `/opt`, where the layers are. */
  readonly opt: string;
  /** The layers' folders of packages, as Lambda's NODE_PATH lists them. */
  readonly modulePaths: readonly string[];
  readonly bootstrap: string;
}

/** Makes a private folder with no node_modules above it, since Node would look for packages there. */
export function makeIsolatedFolder(): string {
  const parent = [tmpdir(), '/var/tmp']
    .filter((folder) => existsSync(folder))
    .map((folder) => realpathSync(folder))
    .find((folder) => !seesPackages(folder));
  if (parent) return mkdtempSync(join(parent, 'daywheel-functions-'));
  throw new LocalRuntimeError(
    `Functions cannot run in ${tmpdir()}: it is missing, or has a node_modules in it or above it. Set TMPDIR to another folder.`,
  );
}

/** Copies a function's asset and layers into a new folder in `parent`. Links would not do, since Node follows them. */
export function copyCode(
  { code, layers, runtime }: FunctionSpec,
  bootstrap: string,
  parent: string,
): CodeCopy {
  const root = mkdtempSync(join(parent, 'code-'));
  const task = join(root, 'var', 'task');
  const opt = join(root, 'opt');
  cpSync(code, task, { recursive: true, dereference: true });
  // As on Lambda, a later layer's file replaces an earlier one's.
  for (const layer of layers) cpSync(layer, opt, { recursive: true, dereference: true });
  [task, opt].forEach(makeReadOnly);

  const modulePaths = [`node${/\d+/.exec(runtime)?.[0]}`, ''].map((folder) =>
    join(opt, 'nodejs', folder, 'node_modules'),
  );
  // Lambda's Node also searches NODE_PATH for `import`. Any other searches only the folders above the importer.
  [dirname(task), root].forEach((folder, index) => {
    const packages = modulePaths[index]!;
    if (existsSync(packages)) symlinkSync(packages, join(folder, 'node_modules'), 'junction');
  });

  // Some libraries find the app's root from the main module.
  const main = join(root, 'var', 'runtime', 'bootstrap.cjs');
  mkdirSync(dirname(main));
  copyFileSync(bootstrap, main);
  return { root, task, opt, modulePaths, bootstrap: main };
}

function seesPackages(folder: string): boolean {
  const parent = dirname(folder);
  return existsSync(join(folder, 'node_modules')) || (parent !== folder && seesPackages(parent));
}
