import { readdirSync, readlinkSync, statSync, type Dirent } from 'node:fs';
import { join } from 'node:path';
import { SOURCE_FILE } from '../app-files.ts';

/** What matters of a path: the `file` itself, the `names` in a folder, or only the names in it that an import could mean. */
export type Aspect = 'file' | 'names' | 'importable';

/** A path as it once was. */
export type Stamped = readonly [aspect: Aspect, path: string, stamp: string];

/** A text that changes when this aspect of the path does. A path that is missing has one too. */
export function stampOf(aspect: Aspect, path: string): string {
  try {
    if (aspect === 'file') {
      // Unlike the time of modification, that of change cannot be set back by a tool that restores a file.
      const stats = statSync(path, { throwIfNoEntry: false });
      return !stats
        ? 'ENOENT'
        : stats.isFile()
          ? `${stats.ino} ${stats.size} ${stats.ctimeMs}`
          : `${stats.ino}`;
    }
    return (aspect === 'names' ? readdirSync(path, { withFileTypes: true }) : importableIn(path))
      .map((entry) =>
        entry.isSymbolicLink() ? `${entry.name}>${readlinkSync(join(path, entry.name))}` : entry.name,
      )
      .join('/');
  } catch (error) {
    return String((error as NodeJS.ErrnoException).code);
  }
}

/** A folder's code and settings, and its links, which may lead to either. */
export function importableIn(folder: string): Dirent[] {
  return readdirSync(folder, { withFileTypes: true }).filter(
    (entry) => entry.isSymbolicLink() || SOURCE_FILE.test(entry.name),
  );
}
