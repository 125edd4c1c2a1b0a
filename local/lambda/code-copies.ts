import type { FunctionSpec } from '../assembly/deployment.ts';
import { copyCode, makeIsolatedFolder, type CodeCopy } from './code-copy.ts';
import { removeFolder } from './read-only.ts';

/** The copies that functions run from. Each is made when it is first needed, and lasts while it is deployed or in use. */
export class CodeCopies {
  private parent: string | undefined;
  /** By asset and layers, so that functions with the same code share a copy. */
  private readonly deployed = new Map<string, CodeCopy>();
  private readonly users = new Map<CodeCopy, number>();

  constructor(private readonly bootstrap: string) {}

  /** Holds all copies. */
  get folder(): string {
    return (this.parent ??= makeIsolatedFolder());
  }

  /** A copy for one process, which must be given to `release` when that process has gone. */
  take(spec: FunctionSpec): CodeCopy {
    const key = JSON.stringify([spec.code, spec.layers, spec.runtime]);
    const copy = this.deployed.get(key) ?? copyCode(spec, this.bootstrap, this.folder);
    this.deployed.set(key, copy);
    this.users.set(copy, (this.users.get(copy) ?? 0) + 1);
    return copy;
  }

  release(copy: CodeCopy): void {
    this.users.set(copy, this.users.get(copy)! - 1);
    this.removeUnused();
  }

  /** Call it on each deployment. Processes that are running keep their copies. */
  retire(): void {
    this.deployed.clear();
    this.removeUnused();
  }

  close(): void {
    if (this.parent) removeFolder(this.parent);
  }

  private removeUnused(): void {
    const deployed = new Set(this.deployed.values());
    for (const [copy, users] of this.users) {
      if (users > 0 || deployed.has(copy)) continue;
      this.users.delete(copy);
      removeFolder(copy.root);
    }
  }
}
