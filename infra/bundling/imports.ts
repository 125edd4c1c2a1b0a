import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Metafile } from 'esbuild';
import { packageAt, packageNameOf, type AssetNotes, type PackagePlace } from '../../tasks/for-infra.ts';
import { isLambdaBuild } from './lambda-platform.ts';
import { SHIPPED } from './packages-plugin.ts';
import { readManifest } from './paths.ts';

/** What a job is made of, as far as its own files say. */
export interface JobImports {
  /** The job's own files, in an order that depends on the code alone. */
  readonly files: string[];
  /** The files of packages that they import, by esbuild's names for them. */
  readonly bundled: Map<string, PackagePlace>;
  /** The names of the packages that they import and that are not in the bundle. */
  readonly unbundled: Set<string>;
}

/** Walks the imports from the entry, and stops at each package. */
export function findImports({ inputs, outputs }: Metafile): JobImports {
  const entry = outputs['job.mjs']!.entryPoint!;
  const files = new Set([entry]);
  const bundled = new Map<string, PackagePlace>();
  const unbundled = new Set<string>();
  for (const file of files) {
    for (const { path, external } of inputs[file]!.imports) {
      if (external || path.startsWith(`${SHIPPED}:`)) {
        unbundled.add(packageNameOf(path.replace(`${SHIPPED}:`, '')));
      }
      // What is not a file is Daywheel itself, or a module that esbuild made up.
      else if (existsSync(fileOf(path))) {
        const place = packageAt(path);
        // An entry may itself be in a package, whose files are then the job's own.
        if (!place || entry.startsWith(`${place.folder}/`)) files.add(path);
        else bundled.set(path, place);
      }
    }
  }
  return { files: [...files].map(fileOf), bundled, unbundled };
}

/** What the Lambda needs to know of the bundle in order to name the package that should not be in it. */
export function notesOn({ inputs }: Metafile, { bundled }: JobImports): AssetNotes {
  const importedAs = new Map([...bundled].map(([file, { name }]) => [file, name]));
  const folders = new Map<string, { name: string; owner: string }>();
  for (const [file, owner] of importedAs) {
    const place = packageAt(file);
    if (place && !folders.has(place.folder)) folders.set(place.folder, { name: place.name, owner });
    for (const { path } of inputs[file]?.imports ?? []) {
      if (!importedAs.has(path)) importedAs.set(path, owner);
    }
  }
  const native = [...folders].filter(([folder]) => hasNativeCode(folder)).map(([, { owner }]) => owner);
  return {
    owners: Object.fromEntries([...folders.values()].toReversed().map(({ name, owner }) => [name, owner])),
    native: [...new Set(native)],
  };
}

function hasNativeCode(folder: string): boolean {
  const optional = Object.keys(readManifest(folder).optionalDependencies ?? {});
  return (
    optional.some(isLambdaBuild) ||
    ['binding.gyp', 'prebuilds'].some((name) => existsSync(join(folder, name)))
  );
}

/** esbuild's name for an input keeps the query and the attributes that it was imported with. */
function fileOf(input: string): string {
  return existsSync(input) ? input : input.replace(/(?:[?#][^/]*| with \{.*)$/, '');
}
