import { Stream } from 'node:stream';
import { operationOf } from '../local/dynamodb/dynalite.ts';
import type { DynamoDb } from '../ledger/table/index.ts';
import { fromWire, refusalOf, toWire } from './dynamodb-json.ts';
import { withSdkClient } from './with-sdk-client.ts';

type Callback = (error?: unknown, value?: unknown) => void;
type Range = { gt?: string; gte?: string; lt?: string; lte?: string };

const SCHEMA = {
  KeySchema: [
    { AttributeName: 'pk', KeyType: 'HASH' },
    { AttributeName: 'sk', KeyType: 'RANGE' },
  ],
  AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
};

/**
 * A DynamoDB client for one ledger in memory. dynalite checks each request and evaluates its expressions,
 * with no server to start or stop.
 * @param items Wire JSON, by dynalite's key.
 */
export function memoryDynamoDb(items: Map<string, string> = new Map()): DynamoDb {
  // Every callback is made at once, so each request is atomic and needs no lock.
  const space = {
    lock: (_key: string, work: (release: (done: Callback) => Callback) => void): void => work((done) => done),
    get: (key: string, done: Callback): void =>
      done(null, items.has(key) ? JSON.parse(items.get(key)!) : undefined),
    put: (key: string, item: unknown, done: Callback): void =>
      done(null, void items.set(key, JSON.stringify(item))),
    del: (key: string, done: Callback): void => done(null, void items.delete(key)),
    createValueStream: (range: Range): Stream => streamOf(items, range),
  };
  const store = {
    options: { maxItemSize: 400 * 1024 },
    getItemDb: () => space,
    getTable: (TableName: string, done: Callback): void => done(null, { TableName, ...SCHEMA }),
  };
  return withSdkClient(async (name, request) => {
    const operation = operationOf(name);
    try {
      const reply = await operation.run(operation.validate(JSON.parse(toWire(request)), store), store);
      return fromWire(JSON.stringify(reply));
    } catch (error) {
      const { body } = error as { body?: object };
      throw body ? refusalOf(body) : error;
    }
  });
}

function streamOf(items: Map<string, string>, { gt, gte, lt, lte }: Range): Stream {
  const inRange = (key: string): boolean =>
    (gt === undefined || key > gt) &&
    key >= (gte ?? '') &&
    (lt === undefined || key < lt) &&
    key <= (lte ?? key);
  const values = [...items.keys()]
    .filter(inRange)
    .toSorted()
    .map((key) => items.get(key)!);
  const stream = Object.assign(new Stream(), { destroy: () => values.splice(0) });
  void Promise.resolve().then(() => {
    for (const value of values) stream.emit('data', JSON.parse(value));
    stream.emit('end');
  });
  return stream;
}
