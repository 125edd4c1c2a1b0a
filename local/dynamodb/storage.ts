import { ClassicLevel } from 'classic-level';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { Stream } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { LocalRuntimeError } from '../folder.ts';
import { itemSize, MAX_ITEM_BYTES, type Item } from './capacity.ts';
import { TableError } from './table-error.ts';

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

/** What one request did to one item. */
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

/** A table or an index, in the shape that dynalite's actions expect. */
export interface KeySpace {
  lock(key: string, work: (release: Release) => void): void;
  get(key: string, callback: Callback): void;
  put(key: string, item: Item, callback: Callback): void;
  del(key: string, callback: Callback): void;
  createValueStream(range: Range): Stream;
}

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
      throw new LocalRuntimeError(`Cannot open the local tables in ${path}: ${cause?.message}`, { cause });
    }
    return new Storage(level);
  }

  /** One request's view of a table or an index. */
  space(name: string, trace: Trace): KeySpace {
    const prefix = `${name}~`;
    const touch = (key: string): Touch => {
      const known = trace.touched.get(prefix + key) ?? {
        space: name,
        before: this.level.getSync(prefix + key),
      };
      trace.touched.set(prefix + key, known);
      return known;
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
            throw new TableError({
              __type: 'ValidationException',
              message: 'Item size has exceeded the maximum allowed size',
            });
          }
          touch(key).after = item;
          return this.write({ type: 'put', key: prefix + key, value: item });
        }, callback),
      del: (key, callback) =>
        settle(() => {
          touch(key);
          return this.write({ type: 'del', key: prefix + key });
        }, callback),
      createValueStream: (range) => this.stream(prefix, range, trace),
    };
  }

  /** Finishes pending writes and frees the folder. */
  async close(): Promise<void> {
    await this.batch?.written;
    await this.level.close();
    held.delete(this.level.location);
  }

  /** The writes of one turn go to disk together, since handing each to another thread costs more than writing it. */
  private write(write: Write): Promise<void> {
    this.batch ??= {
      writes: [],
      written: setImmediate().then(() => {
        const { writes } = this.batch!;
        this.batch = undefined;
        return this.level.batch(writes);
      }),
    };
    this.batch.writes.push(write);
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
