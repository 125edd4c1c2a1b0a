import { readdirSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { readJson } from '../folder.ts';

/** Code and settings. Other files, such as a log that the command itself writes, must not reload the app. */
export const SOURCE_FILE = /\.([cm]?[jt]sx?|json|ya?ml|toml)$|^\.env(\.|$)/;

const GENERATED_FOLDER = /^(\.|node_modules$|cdk\.out|coverage$)/;

/** The files that an app is taken to be made of: the code and settings under its root, and all that its jobs import. */
export class AppFiles {
  private readonly bundled = new Set<string>();
  private readonly bundledFolders = new Set<string>();

  constructor(private readonly root: string) {}

  /** Adds the files that an assembly's bundles were made from, packages apart. Returns the new ones and their folders. */
  addBundled(assembly: string): string[] {
    const files = bundledFiles(assembly).filter((file) => !this.bundled.has(file) && !isInPackage(file));
    for (const file of files) {
      this.bundled.add(file);
      this.bundledFolders.add(dirname(file));
    }
    return [...new Set(files.flatMap((file) => [dirname(file), file]))];
  }

  hasFile(path: string): boolean {
    return this.bundled.has(path) || (SOURCE_FILE.test(basename(path)) && this.hasFolder(dirname(path)));
  }

  hasFolder(path: string): boolean {
    // A path outside the root begins with "..", and so is left out as a hidden folder is.
    const names = relative(this.root, path).split(sep);
    return this.bundledFolders.has(path) || !names.some((name) => GENERATED_FOLDER.test(name));
  }
}

/** The construct lists each bundle's inputs beside it. A stage's assembly is a folder within the app's. */
export function bundledFiles(assembly: string): string[] {
  return readdirSync(assembly).flatMap((name) => {
    if (name.endsWith('.inputs.json')) return readJson<string[]>(join(assembly, name));
    return name.startsWith('assembly-') ? bundledFiles(join(assembly, name)) : [];
  });
}

/** Whether a path leads into an installed package. */
export function isInPackage(path: string): boolean {
  return path.includes(`${sep}node_modules${sep}`);
}
