import { hash } from 'node:crypto';
import { inspect, promisify } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { gunzip, gzip } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { readCacheEntry, writeCacheEntry, type CacheKey } from '../../ledger/store/for-tasks.ts';
import { PermanentFailure, type Cache, type CacheOptions } from '../../workflows/job/index.ts';
import { newToken } from '../../workflows/schedule/index.ts';
import { warnOf } from '../shared/error-info.ts';
import { FOLDERS } from '../shared/files.ts';
import type { Services } from '../shared/services.ts';
import type { Log } from './task.ts';

/** DynamoDB's 400 KB limit, less room for the item's other attributes. */
const MAX_INLINE_BYTES = 400 * 1024 - 1024;

/** A value, and its bytes unless it cannot be serialized. */
interface Loaded {
  readonly value: unknown;
  readonly bytes?: Buffer | undefined;
}

/** A value's bytes, with when they were loaded and for how many seconds they are good. */
interface Cached {
  readonly bytes: Buffer;
  readonly at: number;
  readonly seconds: number;
}

const MAX_SEEN_BYTES = 32 * 1024 * 1024;

/** The cache of one invocation. Values are structured clones, so dates, bigints and maps come back as they went in. */
export class TaskCache {
  private readonly loading = new Map<string, Promise<Loaded>>();
  /** Shared entries that this invocation has seen. Every store reading them would throttle their one partition. */
  private readonly seen = new LRUCache<string, Cached>({
    maxSize: MAX_SEEN_BYTES,
    sizeCalculation: ({ bytes }) => bytes.length,
  });

  constructor(private readonly services: Services) {}

  forStore(storeId: string, log: Log): Cache {
    const get = async (name: string, options: CacheOptions, load: () => unknown): Promise<unknown> => {
      checkArguments(name, options);
      const owner = options.shared ? undefined : storeId;
      const key = { storeId: owner, hash: hash('sha256', JSON.stringify([owner ?? null, name]), 'hex') };
      return this.once(key, () => this.fetch(key, options.ttl, load, log));
    };
    return { get: get as Cache['get'] };
  }

  private async once({ hash, storeId }: CacheKey, fetch: () => Promise<Loaded>): Promise<unknown> {
    for (let pending; (pending = this.loading.get(hash));) {
      // Another store's failure, or its SkipStore, says nothing about this one.
      const loaded = await (storeId === undefined ? pending.catch(() => undefined) : pending);
      // A copy each, so that one caller cannot change what another sees.
      if (loaded) return loaded.bytes ? deserialize(Buffer.from(loaded.bytes)) : loaded.value;
    }
    const mine = fetch().finally(() => this.loading.delete(hash));
    this.loading.set(hash, mine);
    return (await mine).value;
  }

  private async fetch(key: CacheKey, ttl: number, load: () => unknown, log: Log): Promise<Loaded> {
    const warn = warnOf(log, 'The cache was passed by');
    const cached = await this.read(key, ttl).catch(warn);
    if (cached) return cached;
    const value: unknown = await load();
    let bytes: Buffer | undefined;
    try {
      bytes = serialize(value);
      await this.write(key, ttl, bytes);
    } catch (error) {
      warn(error);
    }
    return { value, bytes };
  }

  private async read(key: CacheKey, ttl: number): Promise<Loaded | undefined> {
    const { files, clock } = this.services;
    // TTL deletes late, and the caller may now ask for a fresher value than the writer did.
    const isFresh = ({ at, seconds }: Omit<Cached, 'bytes'>): boolean =>
      clock.now() < at + Math.min(seconds, ttl) * 1000;
    const seen = this.seen.get(key.hash);
    if (seen && isFresh(seen)) return { value: deserialize(Buffer.from(seen.bytes)), bytes: seen.bytes };
    const entry = await readCacheEntry(this.services, key);
    if (!entry || !isFresh(entry)) return undefined;
    const bytes = await promisify(gunzip)('value' in entry ? entry.value : await files.get(entry.file));
    this.remember(key, { bytes, at: entry.at, seconds: entry.seconds });
    return { value: deserialize(Buffer.from(bytes)), bytes };
  }

  private remember({ storeId, hash }: CacheKey, cached: Cached): void {
    if (storeId === undefined) this.seen.set(hash, cached);
  }

  private async write(key: CacheKey, seconds: number, bytes: Buffer): Promise<void> {
    const { files, clock } = this.services;
    this.remember(key, { bytes, at: clock.now(), seconds });
    const value = await promisify(gzip)(bytes);
    const file = value.length > MAX_INLINE_BYTES && `${FOLDERS.cache}${key.hash}/${newToken(clock)}`;
    if (file) await files.put(file, value);
    await writeCacheEntry(this.services, key, { at: clock.now(), seconds, ...(file ? { file } : { value }) });
  }
}

function checkArguments(key: string, options: CacheOptions): void {
  if (typeof key !== 'string') {
    throw new PermanentFailure(`cache.get needs a string key, but got ${inspect(key)}.`);
  }
  if (!Number.isFinite(options?.ttl) || options.ttl <= 0) {
    throw new PermanentFailure(
      `cache.get needs a ttl in seconds, such as { ttl: 3600 }, but got ${inspect(options)}.`,
    );
  }
}
