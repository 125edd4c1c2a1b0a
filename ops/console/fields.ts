import { UsageError } from '../../client/errors.ts';
import { parseTime } from '../../workflows/schedule/index.ts';
import { Refusal } from './refusal.ts';

/** A redrive names its slots, and an outage may leave tens of thousands. */
const MAX_BODY_BYTES = 5_000_000;
const MAX_TEXT_LENGTH = 2000;

/** What a request gives: the parameters of a read's address, or the fields of a write's JSON. */
export class Fields {
  private constructor(
    private readonly values: ReadonlyMap<string, unknown>,
    private readonly inBody: boolean,
  ) {}

  static async of(request: Request): Promise<Fields> {
    if (request.method === 'POST') return new Fields(new Map(Object.entries(await readJson(request))), true);
    const values = new Map<string, unknown>();
    for (const [name, value] of new URL(request.url).searchParams) {
      values.set(name, values.has(name) ? [value] : value);
    }
    return new Fields(values, false);
  }

  text(name: string): string | undefined {
    const value = this.values.get(name);
    if (value === undefined) return undefined;
    if (typeof value !== 'string') {
      throw new UsageError(
        this.inBody ? `${name} must be text.` : `The address gives ${name} more than once. Keep one.`,
      );
    }
    if (value.length <= MAX_TEXT_LENGTH) return value;
    throw new UsageError(`${name} has ${value.length} characters. Give at most ${MAX_TEXT_LENGTH}.`);
  }

  required(name: string): string {
    const text = this.text(name);
    if (text === undefined) throw new UsageError(`The request gives no ${name}. Add it.`);
    return text;
  }

  time(name: string): number | undefined {
    const text = this.text(name);
    return text === undefined ? undefined : parseTime(text, name);
  }

  count(name: string, max = 999_999_999): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (/^[1-9]\d*$/.test(text) && Number(text) <= max) return Number(text);
    throw new UsageError(`${name} is ${JSON.stringify(text)}. Give a whole number from 1 to ${max}.`);
  }

  list(name: string): unknown[] {
    const value = this.values.get(name);
    if (Array.isArray(value)) return value;
    throw new UsageError(`The request gives no list of ${name}. Add it, as {"${name}": [...]}.`);
  }

  /** The same for two requests that give the same. */
  toJSON(): unknown {
    return [...this.values];
  }
}

async function readJson({ body }: Request): Promise<object> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_BYTES) throw new Refusal(413, `The request has more than ${MAX_BODY_BYTES} bytes.`);
    chunks.push(chunk);
  }
  try {
    return Object(JSON.parse(Buffer.concat(chunks).toString())) as object;
  } catch {
    throw new UsageError(
      "The request's body is not JSON. If the app parses bodies, as with express.json(), mount the console before that.",
    );
  }
}
