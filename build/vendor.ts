import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join, relative, sep } from 'node:path';
import { build, type BuildOptions, type Metafile } from 'esbuild';
import { licencesOf } from '../ops/console/licences.ts';
import { packageNameOf } from '../tasks/for-infra.ts';

/** A package that a built file loads, at once or when it is first needed. */
const LOAD = /\b(require|import)\(["']([@\w][^"']*)["']\)/g;

/** It loads many of dynalite's files, which must share one copy of the rest. */
const DYNALITE_USER = 'local/dynamodb/dynalite.js';

/**
 * Bundles each library that the built files load and that users do not install, and points those files at the bundles.
 * A web app that wants only the client then installs none of the command's dependencies.
 */
export async function vendorLibraries(root: string, dist: string): Promise<void> {
  const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')) as Record<string, object>;
  const installed = [
    'daywheel',
    ...Object.keys({ ...manifest['dependencies'], ...manifest['peerDependencies'] }),
  ];
  const bundle = async (options: BuildOptions): Promise<Metafile> => {
    const common = { absWorkingDir: root, bundle: true, platform: 'node', target: 'node20.19' } as const;
    const small = { minifyWhitespace: true, minifySyntax: true, legalComments: 'none' } as const;
    return (await build({ ...common, ...small, ...options, logLevel: 'error', metafile: true })).metafile;
  };

  const outfile = join(dist, DYNALITE_USER);
  // The runtime gives dynalite a store of its own, so the native one that dynalite asks for is never opened.
  const dynalite = await bundle({
    entryPoints: [outfile],
    outfile,
    allowOverwrite: true,
    alias: { level: 'memory-level' },
  });

  const libraries = new Set<string>();
  const files = readdirSync(dist, { recursive: true, encoding: 'utf8' }).map((name) => join(dist, name));
  for (const file of files.filter((path) => path.endsWith('.js') && path !== outfile)) {
    const source = readFileSync(file, 'utf8').replaceAll(LOAD, (call, how: string, name: string) => {
      if (isBuiltin(name) || installed.includes(packageNameOf(name))) return call;
      libraries.add(name);
      const bundled = `require("./${relative(dirname(file), join(dist, 'vendor', name)).replaceAll(sep, '/')}.js")`;
      // An `import()` of a minified CommonJS file would not see its named exports.
      return how === 'import' ? `Promise.resolve(${bundled})` : bundled;
    });
    writeFileSync(file, source);
  }
  const entryPoints = [...libraries].map((name) => ({ in: require.resolve(name), out: name }));
  const others = await bundle({ entryPoints, outdir: join(dist, 'vendor') });
  writeFileSync(join(dist, 'vendor/licences.txt'), (await licencesOf(root, [dynalite, others])).join(''));
}
