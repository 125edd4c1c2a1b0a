import { existsSync, readFileSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { safeText } from '../../workflows/secrets/index.ts';
import { NOTES_FILE, packageAt, packageNameOf, type AssetNotes } from './asset.ts';
import { describeError } from './error-info.ts';

/** The asset that this Lambda runs from. */
interface Asset extends AssetNotes {
  readonly root: string;
}

/** Node's error for a module, with the file that asked for it. An error from a worker has lost its code. */
const NO_MODULE = /Cannot find (?:module|package) '([^']+)'(?:(?:\nRequire stack:\n- | imported from )(.*))?/;

/** How sharp, napi-rs, node-gyp-build, node-pre-gyp and bindings say that they found no addon. */
const NO_ADDON =
  /Could not load the "\S+" module|(?:load|find) native binding|No native build was found|package\.json ?does not exist at|locate the bindings file|find module root given/;

const MAX_CAUSES = 4;

/** If this error says that something is missing from the asset, an error that also says what to add. */
export function asMissingCode(thrown: unknown): Error | undefined {
  try {
    const root = process.env.LAMBDA_TASK_ROOT;
    if (!root) return undefined;
    const notes = JSON.parse(readFileSync(join(root, NOTES_FILE), 'utf8')) as AssetNotes;
    const remedy = findRemedy(thrown, { ...notes, root }, MAX_CAUSES);
    if (!remedy) return undefined;
    // Packages follow the cause with their own advice, which does not apply here.
    const [cause = ''] = describeError(thrown)
      .message.replaceAll(root + sep, '')
      .split('\n');
    const error = new Error(`${safeText(cause, 400).replace(/\.$/, '')}. ${remedy}`);
    return Object.assign(error, { name: 'MissingCode', stack: (thrown as Error).stack });
  } catch {
    // A job can throw anything, even a value whose fields cannot be read.
    return undefined;
  }
}

function findRemedy(error: unknown, asset: Asset, depth: number): string | undefined {
  if (typeof error !== 'object' || error === null || depth === 0) return undefined;
  return remedyFor(error as Error, asset) ?? findRemedy((error as Error).cause, asset, depth - 1);
}

function remedyFor(error: NodeJS.ErrnoException, asset: Asset): string | undefined {
  const { code, path, syscall, message } = error;
  if (code === 'ENOENT' && path && !/^(?:mkdir|spawn [^/]*$)/.test(syscall ?? '')) {
    return remedyForFile(path, asset);
  }
  if (code === 'ERR_REQUIRE_ESM') {
    return "Lambda cannot require an ES module. Set NODE_OPTIONS to '--experimental-require-module' in environment.";
  }
  if (NO_ADDON.test(message) && asset.native.length > 0) {
    const named = asset.native.filter((name) => message.includes(name));
    return `Native code cannot be bundled. ${addPackages(named.length > 0 ? named : asset.native)}`;
  }
  if (message.includes('could not locate the Query Engine')) {
    return 'Prisma\'s native engine is not shipped. Set engineType = "client" in the generator, and use a driver adapter.';
  }
  const [, transport] = /^unable to determine transport target for "([@\w][^"]*)"/.exec(message) ?? [];
  if (transport) return addPackages([asset.owners.pino ?? 'pino', packageNameOf(transport)]);
  const [, name, importer] = NO_MODULE.exec(message) ?? [];
  return name && remedyForModule(name, importer, asset);
}

function remedyForModule(name: string, importer: string | undefined, asset: Asset): string | undefined {
  if (isAbsolute(name) || name.startsWith('file:')) return remedyForFile(name, asset);
  const from = importer && pathInAsset(importer, asset);
  if (!from) return undefined;
  const owner = ownerOf(from, asset);
  if (owner) return addPackages([owner]);
  if (!name.startsWith('.')) {
    const layers =
      'If a layer or Lambda itself should provide it: --local has only the layers that are made from folders.';
    return `${addPackages([packageNameOf(name)])} ${layers}`;
  }
  if (from !== 'job.mjs') return remedyForFile(resolve(asset.root, dirname(from), name), asset);
  return (
    'The name was worked out at run time, so the file is not in the bundle. If it is yours, add it to bundling.files ' +
    "and load it by a path from __dirname. If it is a package's, add that to bundling.nodeModules."
  );
}

function remedyForFile(file: string, asset: Asset): string | undefined {
  const path = pathInAsset(file, asset);
  if (!path) return undefined;
  const owner = ownerOf(path, asset);
  if (owner) return addPackages([owner]);
  const place = packageAt(path);
  // A package that is shipped whole lacks the file in the project too.
  if (place && existsSync(join(asset.root, place.folder, 'package.json'))) return undefined;
  return `If the job reads this file, add '${path.replace(/(?<=^(?:__\/)*)__(?=\/)/g, '..')}' to bundling.files.`;
}

/** The package to ship for a path in a bundled package. */
function ownerOf(path: string, { owners }: Asset): string | undefined {
  const name = packageAt(path)?.name;
  return name && Object.hasOwn(owners, name) ? owners[name] : undefined;
}

/** A path from the asset's root, with forward slashes. A file outside the asset has none. */
export function pathInAsset(file: string, { root }: Pick<Asset, 'root'>): string | undefined {
  const path = relative(root, file.startsWith('file:') ? fileURLToPath(file) : file);
  return path.startsWith('..') || isAbsolute(path) ? undefined : path.replaceAll(sep, '/');
}

function addPackages(names: string[]): string {
  return `Add ${names.map((name) => `'${name}'`).join(' and ')} to bundling.nodeModules.`;
}
