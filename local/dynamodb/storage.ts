import { ClassicLevel } from 'classic-level';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { Stream } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import type { TableSpec } from '../assembly/deployment.ts';
import { cannotWrite, isWriteFault, LocalRuntimeError } from '../folder.ts';
import { itemSize, MAX_ITEM_BYTES, type Item } from './capacity.ts';
import { checkIndexKeys, entriesOf, indexesOf, indexSpace, tieBreaker } from './indexes.ts';
import { invalid } from './table-error.ts';

type Callback = (error?: unknown, item?: Item) => void;
type Write = { type: 'put'; key: string; value: Item } | { type: 'del'; key: string };
type Release = (done: Callback) => Callback;

/** The keys that a Query or Scan covers. */
interface Range {
  gt?: string;
  gte?: string;
  lt?: string;
  lte?: string;
  reverse?: boolean;
  limit?: number;
}

/** What one request did to one item or index entry. */
export interface Touch {
  readonly space: string;
  before?: Item;
  after?: Item;
}

/** What one request read and wrote, for metering. */
export interface Trace {
  readonly touched: Map<string, Touch>;
  readonly scanned: Item[];
}

/** A table, in the shape that dynalite's actions expect. */
export interface KeySpace {
  lock(key: string, work: (release: Release) => void): void;
  get(key: string, callback: Callback): void;
  put(key: string, item: Item, callback: Callback): void;
  del(key: string, callback: Callback): void;
  createValueStream(range: Range): Stream;
}

/** An index, in the shape that dynalite's actions expect. */
export type IndexSpace = Pick<KeySpace, 'createValueStream'>;

/** Another runtime has the state folder. */
export class FolderInUse extends LocalRuntimeError {
  constructor(directory: string) {
    super(`Another local runtime is using ${directory}. Stop it, or use another folder.`);
  }
}

/** LevelDB drops a process's lock when the same process asks for it again, so it is never asked twice. */
const held = new Set<string>();

/**
 * Items on disk, in LevelDB, whose writes survive a kill. This replaces dynalite's own storage, which reads a Query's
 * items one at a time and never closes its iterators.
 */
export class Storage {
  /** For each locked item, the work that waits for it. */
  private readonly waiting = new Map<string, (() => void)[]>();

  private batch: { readonly writes: Write[]; readonly written: Promise<void> } | undefined;

  private constructor(private readonly level: ClassicLevel<string, Item>) {}

  /** Takes the folder, which the operating system frees when this process dies. Throws FolderInUse if it is taken. */
  static async open(directory: string): Promise<Storage> {
    const path = join(realpathSync(directory), 'dynamodb');
    if (held.has(path)) throw new FolderInUse(directory);
    held.add(path);
    const level = new ClassicLevel<string, Item>(path, {
      valueEncoding: 'json',
      cacheSize: 64 * 1024 * 1024,
    });
    try {
      await level.open();
    } catch (error) {
      held.delete(path);
      const { cause } = error as { cause?: { code?: string; message: string } };
      if (cause?.code === 'LEVEL_LOCKED') throw new FolderInUse(directory);
      if (isWriteFault(cause)) throw new LocalRuntimeError(cannotWrite(directory, cause), { cause });
      throw new LocalRuntimeError(`Cannot open the local tables in ${path}: ${cause?.message}`, { cause });
    }
    return new Storage(level);
  }

  /** One request's view of a table. */
  table(table: TableSpec, trace: Trace): KeySpace {
    const name = table.TableName;
    const prefix = `${name}~`;
    const touch = (key: string): Touch => {
      const known = trace.touched.get(prefix + key) ?? {
        space: name,
        before: this.level.getSync(prefix + key),
      };
      trace.touched.set(prefix + key, known);
      return known;
    };
    const change = (key: string, after: Item | undefined): Promise<void> => {
      const touched = Object.assign(touch(key), { after });
      // An item and its entries go into one batch, so that no kill parts them.
      for (const [entryKey, entry] of changedEntries(table, touched)) {
        trace.touched.set(entryKey, entry);
        void this.write(entryKey, entry.after);
      }
      return this.write(prefix + key, after);
    };
    const settle = (work: () => Promise<Item | void>, callback: Callback): void => {
      // What dynalite throws from its callback becomes the error of that one request.
      Promise.resolve()
        .then(work)
        .then((item) => callback(null, item ?? undefined), callback)
        .catch(callback);
    };
    return {
      lock: (key, work) => this.lock(prefix + key, work),
      get: (key, callback) => settle(async () => touch(key).before, callback),
      put: (key, item, callback) =>
        settle(() => {
          // dynalite counts characters where DynamoDB counts bytes.
          if (itemSize(item) > MAX_ITEM_BYTES) {
            throw invalid('Item size has exceeded the maximum allowed size');
          }
          checkIndexKeys(table, item);
          return change(key, item);
        }, callback),
      del: (key, callback) => settle(() => change(key, undefined), callback),
      createValueStream: (range) => this.stream(prefix, range, trace),
    };
  }

  /** One request's view of an index. */
  index(table: TableSpec, name: string, trace: Trace, startKey: Item | undefined): IndexSpace {
    return {
      createValueStream: (range) => {
        const bound = range.reverse ? 'lt' : 'gt';
        const start = startKey && { [bound]: range[bound] + tieBreaker(table, startKey) };
        return this.stream(`${indexSpace(table.TableName, name)}~`, { ...range, ...start }, trace);
      },
    };
  }

  /** Builds a table's indexes from its items, unless they were last built as they are declared now. */
  async buildIndexes(table: TableSpec): Promise<void> {
    const name = table.TableName;
    const indexes = indexesOf(table).map(({ IndexName, KeySchema, Projection }) => [
      IndexName,
      KeySchema,
      Projection,
    ]);
    const declared = JSON.stringify(indexes.length > 0 ? [indexes, table.AttributeDefinitions] : []);
    const record = `#indexes~${name}`;
    if ((this.level.getSync(record)?.declared?.S ?? '[]') === declared) return;
    // The record goes first, so that a build that is cut short starts again.
    await this.level.put(record, { declared: { S: 'unfinished' } });
    await this.level.clear(startingWith(indexSpace(name, '')));
    const items = this.level.values(startingWith(`${name}~`));
    for (let page; (page = await items.nextv(1000)).length > 0;) {
      const entries = page.flatMap((item) => entriesOf(table, item));
      await this.level.batch(
        entries.map(({ space, key, item }) => ({ type: 'put', key: `${space}~${key}`, value: item })),
      );
    }
    await items.close();
    await this.level.put(record, { declared: { S: declared } });
  }

  /** Finishes pending writes and frees the folder. */
  async close(): Promise<void> {
    // A write that failed has told its caller.
    await this.batch?.written.catch(() => {});
    await this.level.close();
    held.delete(this.level.location);
  }

  /** The writes of one turn go to disk together, since handing each to another thread costs more than writing it. */
  private write(key: string, value: Item | undefined): Promise<void> {
    this.batch ??= {
      writes: [],
      written: setImmediate().then(() => {
        const { writes } = this.batch!;
        this.batch = undefined;
        return this.level.batch(writes);
      }),
    };
    this.batch.writes.push(value ? { type: 'put', key, value } : { type: 'del', key });
    return this.batch.written;
  }

  private lock(key: string, work: (release: Release) => void): void {
    const start = (): void => {
      let released = false;
      work((done) => (error, item) => {
        if (released) return;
        released = true;
        const next = this.waiting.get(key)!.shift();
        if (next) next();
        else this.waiting.delete(key);
        done(error, item);
      });
    };
    const queue = this.waiting.get(key);
    if (queue) return void queue.push(start);
    this.waiting.set(key, []);
    start();
  }

  private stream(
    prefix: string,
    { gt, gte = '', lt = '\xff', lte, reverse, limit }: Range,
    trace: Trace,
  ): Stream {
    let wanted = true;
    const stream = Object.assign(new Stream(), { destroy: () => (wanted = false) });
    const pump = async (): Promise<void> => {
      const values = this.level.values({
        ...(gt ? { gt: prefix + gt } : { gte: prefix + gte }),
        ...(lte ? { lte: prefix + lte } : { lt: prefix + lt }),
        reverse,
        limit,
        highWaterMarkBytes: 1024 * 1024,
      });
      try {
        for (let page; wanted && (page = await values.nextv(1000)).length > 0;) {
          trace.scanned.push(...page);
          for (const item of page) if (wanted) stream.emit('data', item);
        }
        if (wanted) stream.emit('end');
      } finally {
        await values.close();
      }
    };
    pump().catch((error: unknown) => stream.emit('error', error));
    return stream;
  }
}

/** The index entries that a write adds, alters or removes, by their keys on disk. DynamoDB bills for just these. */
function changedEntries(table: TableSpec, write: Touch): [string, Touch][] {
  const entries = new Map<string, Touch>();
  for (const side of ['before', 'after'] as const) {
    for (const { space, key, item } of entriesOf(table, write[side])) {
      entries.set(`${space}~${key}`, { ...entries.get(`${space}~${key}`), space, [side]: item });
    }
  }
  // dynalite's copies of an item have no prototype, so the entries are compared as text.
  return [...entries].filter(([, { before, after }]) => JSON.stringify(before) !== JSON.stringify(after));
}

function startingWith(prefix: string): Range {
  return { gte: prefix, lt: `${prefix}\xff` };
}
