import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { buildSync, formatMessagesSync, type Message, type Metafile } from 'esbuild';
import { packageAt } from '../../tasks/for-infra.ts';
import type { BundlingProps } from '../props.ts';
import type { BuiltJob, BundlerReply, BundlerRequest } from './bundler.ts';

/**
 * The job gets the tasks' copy of `daywheel`, so that its errors are the classes that they know.
 * Going through a module turns a `require('daywheel')` into an import: Lambda cannot `require` an ES module.
 */
const SHARED_DAYWHEEL = "data:text/javascript,export * from './daywheel.mjs'";

/** Next.js supplies `server-only` itself, and the package of that name throws anywhere else. A job is on a server. */
const EMPTY_MODULE = 'data:text/javascript,';

let program: string | undefined;

/** Writes the bundle of a job's entry to a folder, as `job.mjs`. */
export function buildJob(
  entry: string,
  { alias, define, external = [], loader, minify, sourceMap, tsconfig }: BundlingProps,
  where: Omit<BundlerRequest, 'options'>,
): BuiltJob {
  const reply = runBundler({
    ...where,
    options: {
      entryPoints: [{ out: 'job', in: entry }],
      // With --local the command reads the map, even if the Lambda does not.
      sourcemap: sourceMap || 'external',
      alias: {
        'server-only': EMPTY_MODULE,
        ...alias,
        daywheel: SHARED_DAYWHEEL,
        'daywheel/cdk': 'aws-cdk-lib',
      },
      external: [...external, './daywheel.mjs', 'aws-cdk-lib'],
      define,
      loader,
      minify,
      tsconfig,
    },
  });
  if ('errors' in reply) throw new Error(describeErrors(reply.errors));
  if (!reply.metafile.outputs['job.mjs']?.exports.includes('default')) {
    throw new Error(`${entry} has no default export. End it with: export default defineJob({ ... })`);
  }
  refuseCdk(reply.metafile);
  return reply;
}

function runBundler(request: BundlerRequest): BundlerReply {
  // Compiling the program lets a bare Node run it, whether this package is built or is run from its source.
  program ??= buildSync({
    entryPoints: [join(__dirname, 'bundler')],
    banner: { js: `require = require('node:module').createRequire(${JSON.stringify(__filename)});` },
    bundle: true,
    platform: 'node',
    external: ['esbuild', 'get-tsconfig'],
    minifyWhitespace: true,
    logLevel: 'silent',
    write: false,
  }).outputFiles[0]!.text;
  const output = execFileSync(process.execPath, ['--eval', program], {
    input: JSON.stringify(request),
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  // What NODE_OPTIONS preloads may have printed lines of its own before the reply.
  return JSON.parse(output.slice(output.lastIndexOf('\n'))) as BundlerReply;
}

function describeErrors(errors: Message[]): string {
  const packages = new Set(errors.flatMap(({ location }) => packageAt(location?.file ?? '')?.name ?? []));
  const remedies = [...packages].map(
    (name) => `To ship ${name} unbundled, add it, or the package that uses it, to bundling.nodeModules.\n`,
  );
  const messages = formatMessagesSync(errors.slice(0, 5), { kind: 'error' });
  return `The job could not be bundled.\n${[...remedies, ...messages].join('')}`;
}

function refuseCdk({ inputs, outputs }: Metafile): void {
  const importsCdk = ({ imports }: { imports: { path: string }[] }): boolean =>
    imports.some((imported) => imported.path.startsWith('aws-cdk-lib'));
  // An import that was shaken out of the bundle does no harm.
  if (!Object.values(outputs).some(importsCdk)) return;
  const culprit = Object.keys(inputs).find((file) => importsCdk(inputs[file]!));
  throw new Error(
    `The job imports the CDK through ${culprit}, and a Lambda cannot load that. Keep the job and the stack in separate files.`,
  );
}
