import { isBuiltin } from 'node:module';
import { dirname, sep } from 'node:path';
import type { OnResolveArgs, OnResolveResult, Plugin, ResolveResult } from 'esbuild';
import { packageNameOf } from '../../tasks/for-infra.ts';
import { TRACED_DRIVERS } from './instrumentation.ts';
import { findPackage, findUp, readManifest } from './paths.ts';

/** The namespace of the modules that stand in for an unbundled CommonJS package. */
export const SHIPPED = 'shipped';

/**
 * Leaves out of the bundle the packages that ship whole, and those that are optional and not installed.
 * @param shipped The source folder of each package at the top of the asset's node_modules.
 */
export function packagesPlugin(shipped: ReadonlyMap<string, string>): Plugin {
  return {
    name: 'packages',
    setup(build) {
      const resolve = ({ path, kind, importer, resolveDir }: OnResolveArgs): Promise<ResolveResult> =>
        build.resolve(path, { kind, importer, resolveDir, pluginData: 'asked by this plugin' });

      build.onResolve({ filter: /^[@\w]/ }, async (args): Promise<OnResolveResult | undefined> => {
        const { path, kind, importer, resolveDir, namespace, pluginData } = args;
        if (namespace === SHIPPED) return { external: true };
        if (pluginData || isBuiltin(path)) return undefined;
        const name = packageNameOf(path);
        const folder = shipped.get(name);
        if (folder) {
          const { path: file } = await resolve(args);
          // An importer that has another version of the package keeps it, in the bundle.
          if (!file.startsWith(folder + sep)) return undefined;
          // An import of an ES module would load a driver before the job's first line could instrument it.
          return isCommonJs(file) || TRACED_DRIVERS.includes(name)
            ? { path, namespace: SHIPPED }
            : { external: true };
        }
        // A package such as Knex names every driver that it supports, and loads only the one that is asked for.
        const mayNeverLoad = importer.includes('node_modules') && kind !== 'import-statement';
        if (!mayNeverLoad || findPackage(name, resolveDir)) return undefined;
        return (await resolve(args)).errors.length > 0 ? { external: true } : undefined;
      });

      // With `require`, an import gets the names and the default that it would get if the package were bundled.
      build.onLoad({ filter: /^/, namespace: SHIPPED }, ({ path }) => ({
        contents: `module.exports = require(${JSON.stringify(path)});`,
      }));
    },
  };
}

function isCommonJs(file: string): boolean {
  if (!file.endsWith('.js')) return /\.(?:cjs|json|node)$/.test(file);
  const manifest = findUp('package.json', dirname(file));
  return !manifest || readManifest(dirname(manifest)).type !== 'module';
}
