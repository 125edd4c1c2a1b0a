import { gzipSync } from 'node:zlib';
import { ignore } from '../../workflows/job/index.ts';
import { readUnpacked, type Files } from '../shared/files.ts';
import type { PackItem } from '../shared/pack-item.ts';

/** Gives a file's text with nothing of the store but its ID, or the very same text if it held nothing more. */
type Scrub = (text: string, storeId: string) => string;

/** A child execution, as the Map's results have it. */
interface ChildResult {
  readonly Input?: string;
  readonly Cause?: string;
}

/** Each kind of file that can hold a store's label or error, by its key. */
const KINDS: readonly [key: RegExp, scrub: Scrub][] = [
  [/roster\.jsonl$|^surveys\//, replacingLines((id) => id)],
  [/(open|leftovers)\.jsonl$/, replacingLines((id) => ({ id, gone: true }))],
  // An execution that is calling hooks counts lines, so their number must not change.
  [/notices\.jsonl$/, replacingLines(() => null)],
  [/failed\.jsonl\.gz$/, replacingLines(() => undefined)],
  [/items\.json$/, scrubItems],
  [/\/(SUCCEEDED|FAILED|PENDING)_\d+\.json$/, scrubResults],
];

export const ERASED_ERROR = 'The store that this was about has been erased.';

/** What the file should hold once the store is erased, or undefined if it can stay as it is. */
export async function scrubbedFile(files: Files, key: string, storeId: string): Promise<Buffer | undefined> {
  const [, scrub] = KINDS.find(([pattern]) => pattern.test(key)) ?? [];
  const text = scrub ? await readText(files, key) : '';
  if (!scrub || text === '') return undefined;
  const scrubbed = scrub(text, storeId);
  if (scrubbed === text) return undefined;
  return key.endsWith('.gz') ? gzipSync(scrubbed) : Buffer.from(scrubbed);
}

/** A file's text, unpacked. It is empty if the file has expired since it was listed. */
export async function readText(files: Files, key: string): Promise<string> {
  return (await readUnpacked(files, key).catch(ignore('NoSuchKey')))?.toString() ?? '';
}

/** @param replace Gives what takes the place of the store's line. Undefined removes the line. */
function replacingLines(replace: (id: string) => unknown): Scrub {
  return (text, storeId) => {
    const quoted = JSON.stringify(storeId);
    if (!text.includes(quoted)) return text;
    return text.replaceAll(/[^\n]*\n/g, (line) => {
      const named = line.includes(quoted) && (JSON.parse(line) as { id?: string; storeId?: string } | null);
      if (!named || (named.id ?? named.storeId) !== storeId) return line;
      const replacement = replace(storeId);
      return replacement === undefined ? '' : `${JSON.stringify(replacement)}\n`;
    });
  };
}

function scrubItems(text: string, storeId: string): string {
  if (!text.includes(JSON.stringify(storeId))) return text;
  return JSON.stringify((JSON.parse(text) as PackItem[]).map((item) => withoutLabel(item, storeId)));
}

/** A child's cause is free text about any of its stores, so all of it goes. The others' errors are in the ledger too. */
function scrubResults(text: string, storeId: string): string {
  const children = JSON.parse(text) as ChildResult[];
  const scrubbed = children.map((child) => {
    const input = JSON.parse(child.Input ?? '{}') as Partial<PackItem>;
    if (!input.storeIds?.includes(storeId)) return child;
    const Input = JSON.stringify(withoutLabel(input as PackItem, storeId));
    const Cause = child.Cause && ERASED_ERROR;
    return Input === child.Input && Cause === child.Cause ? child : { ...child, Input, Cause };
  });
  return scrubbed.every((child, index) => child === children[index]) ? text : JSON.stringify(scrubbed);
}

function withoutLabel(item: PackItem, storeId: string): PackItem {
  const { storeIds, details } = item;
  if (!details?.labels) return item;
  const labels = details.labels.map((label, index) => (storeIds[index] === storeId ? null : label));
  return { ...item, details: { ...details, labels } };
}
