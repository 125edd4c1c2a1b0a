import { mkdirSync, mkdtempSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { Stack, Stage } from 'aws-cdk-lib';
import { Code } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { buildSync, type BuildResult, type Metafile } from 'esbuild';
import { NOTES_FILE } from '../tasks/for-infra.ts';
import { buildJob } from './bundling/build-job.ts';
import type { BuiltJob } from './bundling/bundler.ts';
import { lambdaOptions } from './bundling/esbuild-options.ts';
import { findFiles, manifestsOf } from './bundling/files.ts';
import { findImports, notesOn } from './bundling/imports.ts';
import { driversToShip } from './bundling/instrumentation.ts';
import { collectNodeModules, findNamed, type NodeModules, type Target } from './bundling/node-modules.ts';
import { assetPathOf } from './bundling/paths.ts';
import { addDaywheelStandIn, addFiles } from './bundling/write-asset.ts';
import { hashJobCode } from './code-version.ts';
import type { BundlingProps } from './props.ts';

/** Lambda code, and what went into it. */
export interface Bundle {
  readonly code: Code;
  readonly metafile: Metafile;
}

/** The bundle that holds a job. */
export interface JobBundle extends Bundle {
  /** Of the job's own code, without Daywheel's. */
  readonly codeHash: string;
}

type Output = BuildResult<{ metafile: true; write: false }>;

/** The package ships the tasks' source, so that they are bundled with the AWS SDK that the app installed. */
const SOURCE = dirname(require.resolve('daywheel/package.json'));

/** The libraries of the tasks that the built package holds itself. In a checkout they are installed. */
const VENDORED = __filename.endsWith('.js') ? ['lru-cache', 'luxon', 'p-map'] : [];

/** Daywheel's own code is the same for every job of the app, so each part is built once. */
const built: { control?: Output; tasks?: Output } = {};

/** One asset with the handlers that hold none of the job's code. */
export function bundleControl(scope: Construct): Bundle {
  built.control ??= buildOwn({
    control: 'tasks/lambda/control.ts',
    front: 'tasks/lambda/front.ts',
    relay: 'tasks/lambda/relay.ts',
  });
  return finishAsset(startAsset(scope, 'control', built.control), [built.control.metafile], []);
}

/**
 * One asset with the handlers `select.handler` and `run.handler`. It is built in two halves: Daywheel's is split,
 * so that a cold start reads only the clients that it needs. The job's is not, because with splitting
 * `await import()` of a CommonJS module loses its named exports, and Prisma's client does that.
 */
export function bundleJob(scope: Construct, entry: string, props: BundlingProps = {}): JobBundle {
  const path = findEntry(entry);
  built.tasks ??= buildOwn({
    select: 'tasks/lambda/select.ts',
    run: 'tasks/lambda/run.ts',
    erase: 'tasks/lambda/erase.ts',
    daywheel: 'workflows/index.ts',
  });
  const outdir = startAsset(scope, 'job', built.tasks);
  const files = findFiles(props.files ?? []);
  const scratch = mkdtempSync(join(tmpdir(), 'daywheel-bundling-'));
  try {
    const { metafile, companions, packages } = buildWithPackages(
      path,
      props,
      outdir,
      targetOf(scope, scratch),
    );
    const imports = findImports(metafile);
    writeFileSync(join(outdir, NOTES_FILE), JSON.stringify(notesOn(metafile, imports)));
    const loose = [...companions, ...files, ...manifestsOf(files)];
    addFiles(
      outdir,
      new Map([...loose.map((file) => [assetPathOf(file), file] as const), ...packages.files]),
    );
    if (packages.top.size > 0) addDaywheelStandIn(outdir);
    return {
      ...finishAsset(outdir, [built.tasks.metafile, metafile], [...loose, ...packages.files.values()]),
      codeHash: hashJobCode(imports, { files, companions, packages: packages.top }, props),
    };
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

/** Only a first build shows whether the job instruments a driver, which must then be left out of a second. */
function buildWithPackages(
  entry: string,
  props: BundlingProps,
  outdir: string,
  target: Target,
): BuiltJob & { packages: NodeModules } {
  const buildWithout = (folders: Map<string, string>): BuiltJob & { packages: NodeModules } => {
    const packages = collectNodeModules(folders, target);
    return { ...buildJob(entry, props, { outdir, shipped: [...packages.top] }), packages };
  };
  const named = new Map(props.nodeModules?.map((name) => [name, findNamed(name, entry)]));
  const first = buildWithout(named);
  const drivers = driversToShip(first.metafile, first.packages.top);
  return drivers.size === 0 ? first : buildWithout(new Map([...named, ...drivers]));
}

/** The CDK switches bundling off for a stack that is not about to be deployed, and so does the embedded runtime. */
function targetOf(scope: Construct, scratch: string): Target {
  return Stack.of(scope).bundlingRequired ? { platform: 'lambda', scratch } : { platform: 'host' };
}

function findEntry(entry: string): string {
  const path = typeof entry === 'string' ? resolve(entry) : '';
  if (statSync(path, { throwIfNoEntry: false })?.isFile()) return realpathSync(path);
  throw new Error(
    `entry is ${JSON.stringify(entry)}, but there is no file ${path}. Give the path from the folder with cdk.json.`,
  );
}

/** Calls esbuild directly: a `NodejsFunction` is not built when the embedded runtime switches CDK's bundling off. */
function buildOwn(files: Record<string, string>): Output {
  return buildSync({
    ...lambdaOptions(),
    entryPoints: Object.entries(files).map(([out, file]) => ({ out, in: join(SOURCE, file) })),
    splitting: true,
    // What is not used of the AWS SDK can be left out of its ES modules only.
    mainFields: ['module', 'main'],
    alias: {
      ...Object.fromEntries(VENDORED.map((name) => [name, join(SOURCE, 'dist/vendor', `${name}.js`)])),
      'daywheel-entry': './job.mjs',
    },
    external: ['./job.mjs'],
    // Powertools imports @aws-sdk/util-dynamodb without declaring it, and a strict pnpm gives that only to Daywheel.
    nodePaths: [dirname(SOURCE)],
  });
}

/** Makes an asset's folder, with Daywheel's own code in it. */
function startAsset(scope: Construct, name: string, { outputFiles }: Output): string {
  const outdir = resolve(Stage.of(scope)?.outdir ?? 'cdk.out', `daywheel.${scope.node.addr}.${name}`);
  rmSync(outdir, { recursive: true, force: true });
  mkdirSync(outdir, { recursive: true });
  for (const { path, contents } of outputFiles) writeFileSync(join(outdir, basename(path)), contents);
  return outdir;
}

function finishAsset(outdir: string, parts: Metafile[], copied: string[]): Bundle {
  const metafile: Metafile = {
    inputs: Object.fromEntries(parts.flatMap(({ inputs }) => Object.entries(inputs))),
    outputs: Object.fromEntries(parts.flatMap(({ outputs }) => Object.entries(outputs))),
  };
  // A name with a namespace is that of a module which has no file.
  const files = Object.keys(metafile.inputs).filter((input) => !/^<?\w{2,}:/.test(input));
  // Tells the embedded runtime which files to watch.
  writeFileSync(
    `${outdir}.inputs.json`,
    JSON.stringify([...files, ...copied].map((input) => resolve(input))),
  );
  return { code: Code.fromAsset(outdir), metafile };
}
