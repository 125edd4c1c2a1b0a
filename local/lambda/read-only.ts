import { chmodSync, existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** Lambda's code and layers cannot be written to, so a job that writes beside its code must fail here too. */
export function makeReadOnly(folder: string): void {
  for (const path of pathsIn(folder)) chmodSync(path, statSync(path).mode & ~0o222);
}

/** Removes a folder, with any read-only ones in it. */
export function removeFolder(folder: string): void {
  for (const path of pathsIn(folder)) chmodSync(path, 0o700);
  rmSync(folder, { recursive: true, force: true });
}

/** The folder and all that is in it. Links are left out, since they may lead anywhere. */
function pathsIn(folder: string): string[] {
  if (!existsSync(folder)) return [];
  const within = readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? pathsIn(path) : entry.isFile() ? path : [];
  });
  return [folder, ...within];
}
