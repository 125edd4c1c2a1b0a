import { gunzipSync } from 'node:zlib';

/** A job's S3 bucket. */
export interface Files {
  get(key: string): Promise<Buffer>;
  put(key: string, body: Buffer): Promise<void>;
  /** The keys that start with this prefix. */
  list(prefix: string): Promise<string[]>;
  delete(key: string): Promise<void>;
  /** The `s3://` address, for messages. */
  url(key: string): string;
}

const NEWLINE = 10;

/** Writes one JSON value a line. */
export async function writeLines(files: Files, key: string, values: Iterable<unknown>): Promise<void> {
  const chunks: Buffer[] = [];
  let text = '';
  for (const value of values) {
    text += `${JSON.stringify(value)}\n`;
    if (text.length < 65_536) continue;
    chunks.push(Buffer.from(text));
    text = '';
  }
  await files.put(key, Buffer.concat([...chunks, Buffer.from(text)]));
}

/** A file's bytes. A `.gz` file is unpacked. */
export async function readUnpacked(files: Files, key: string): Promise<Buffer> {
  const stored = await files.get(key);
  return key.endsWith('.gz') ? gunzipSync(stored) : stored;
}

/** Reads one JSON value a line, parsing each only when it is asked for. An empty list has no file, and so no key. */
export async function readLines<Value>(files: Files, key: string | undefined): Promise<Iterable<Value>> {
  if (key === undefined) return [];
  const body = await readUnpacked(files, key);
  return {
    *[Symbol.iterator](): Iterator<Value> {
      for (let start = 0, end; (end = body.indexOf(NEWLINE, start)) !== -1; start = end + 1) {
        yield JSON.parse(body.toString('utf8', start, end)) as Value;
      }
    },
  };
}

/** The text as JSON, or undefined if it is plain text. */
export function parseObject<Value>(text: string): Value | undefined {
  try {
    return JSON.parse(text) as Value;
  } catch {
    return undefined;
  }
}

/** The top folders of a job's bucket. No key holds any text of the user's. */
export const FOLDERS = { slots: 'slots/', surveys: 'surveys/', cache: 'cache/' } as const;

/** The file in a round's folder that holds the ARN of its execution, of which the folder's name has only a hash. */
export const EXECUTION_FILE = 'execution.txt';
