import type { AttributeValue, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { convertToAttr, marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import { ignore, type Settings } from '../../workflows/job/index.ts';
import { backOff, type Clock } from '../../workflows/schedule/index.ts';
import type { DynamoDb } from './dynamodb.ts';
import { INDEX, PARTITIONS, type Key } from './keys.ts';

/** `v` is the item's format. */
export type Item = Key & { readonly v?: number } & Record<string, unknown>;

/** In an expression, `#x` is the attribute `x`, and `:x` is the value `x` of these. */
type Values = Record<string, unknown>;

/** The clauses of an update. `names` gives the attributes whose names cannot be written after a `#`. */
interface Update {
  readonly set?: string[];
  readonly remove?: string[];
  readonly condition?: string;
  readonly values?: Values;
  readonly names?: Record<string, string>;
}

/** What a pure decision needs besides its records. */
export interface JobNow {
  readonly settings: Settings;
  readonly clock: Clock;
}

/** What the ledger's functions need. The tasks' services and a deployed job both have it. */
export interface Ledger extends JobNow {
  readonly table: Table;
  /** The table of the job that this one follows, which it may only read. */
  readonly leader?: { readonly table: Table } | undefined;
}

/** The format of the items in a store's partition, and the latest that this release reads. */
export const STORE_FORMAT = 3;

/** Items outside a store's partition have only ever gained attributes, so they keep their first format. */
const SHARED_FORMAT = 1;

export const MAX_BATCH_GET = 100;

/** DynamoDB reads at least one key of a batch or throws, so this many tries always finish one. */
const MAX_BATCH_TRIES = MAX_BATCH_GET + 1;

const refused = ignore('ConditionalCheckFailedException');
const ENCODING = { removeUndefinedValues: true };

type Attributes = Record<string, AttributeValue>;
type Bound = { ExpressionAttributeNames?: Record<string, string>; ExpressionAttributeValues?: Attributes };

/** A job's DynamoDB table, in plain objects. A failed condition is an answer here, not an error. */
export class Table {
  constructor(
    private readonly call: DynamoDb,
    readonly name: string,
    private readonly clock: Clock,
  ) {}

  /** For Powertools, which sends its own commands. */
  get client(): DynamoDBClient {
    return this.call.client;
  }

  async get(key: Key, consistent: boolean): Promise<Item | undefined> {
    const { Item: item } = await this.call('GetItem', {
      TableName: this.name,
      Key: marshall(key),
      ConsistentRead: consistent,
    });
    return item && decode(item);
  }

  /** Reads up to `MAX_BATCH_GET` distinct keys, in any order. */
  async getMany(keys: readonly Key[], consistent: boolean): Promise<Item[]> {
    const items: Item[] = [];
    let unread = keys.map((key) => marshall(key));
    for (let tries = 0; unread.length > 0; tries++) {
      if (tries === MAX_BATCH_TRIES) throw new Error(`DynamoDB keeps leaving keys of ${this.name} unread.`);
      if (tries > 0) await backOff(this.clock, 50, tries, 1000);
      const reply = await this.call('BatchGetItem', {
        RequestItems: { [this.name]: { Keys: unread, ConsistentRead: consistent } },
      });
      items.push(...(reply.Responses?.[this.name] ?? []).map(decode));
      unread = reply.UnprocessedKeys?.[this.name]?.Keys ?? [];
    }
    return items;
  }

  /**
   * The items of one partition whose sort keys are from `first` to `last`, in order and read consistently.
   * @param lastOnly Gives only so many items from the end, the last one first.
   */
  range(pk: string, first: string, last: string, lastOnly?: number): Promise<Item[]> {
    return this.query('#pk = :pk AND #sk BETWEEN :first AND :last', { pk, first, last }, lastOnly);
  }

  /** As `range`, for a partition of the index, which may lag. */
  indexRange(ipk: string, first: string, last: string, lastOnly?: number): Promise<Item[]> {
    const condition = '#ipk = :ipk AND #isk BETWEEN :first AND :last';
    return this.query(condition, { ipk, first, last }, lastOnly, INDEX.name);
  }

  partition(pk: string): Promise<Item[]> {
    return this.query('#pk = :pk', { pk });
  }

  private async query(condition: string, values: Values, lastOnly?: number, index?: string): Promise<Item[]> {
    const items: Item[] = [];
    let next: Attributes | undefined;
    do {
      const page = await this.call('Query', {
        TableName: this.name,
        IndexName: index,
        KeyConditionExpression: condition,
        ...bind(condition, values),
        ConsistentRead: index === undefined,
        ExclusiveStartKey: next,
        ...(lastOnly && { Limit: lastOnly - items.length, ScanIndexForward: false }),
      });
      for (const item of page.Items ?? []) items.push(decode(item));
      next = page.LastEvaluatedKey;
    } while (next && items.length !== lastOnly);
    return items;
  }

  /** Replaces the item. False means that the condition did not hold. */
  async put(item: Item, condition?: string, values?: Values): Promise<boolean> {
    const request = this.call('PutItem', {
      TableName: this.name,
      Item: marshall({ v: formatOf(item), ...item }, ENCODING),
      ConditionExpression: condition,
      ...bind(condition, values),
    });
    return (await request.catch(refused)) !== undefined;
  }

  /** Returns the item as updated, or undefined when the condition did not hold. */
  async update(key: Key, change: Update): Promise<Item | undefined> {
    const removal = change.remove?.length ? ` REMOVE ${change.remove.join(', ')}` : '';
    const expression = `SET ${[...(change.set ?? []), '#v = :v'].join(', ')}${removal}`;
    const values = { ...change.values, v: formatOf(key) };
    const request = this.call('UpdateItem', {
      TableName: this.name,
      Key: marshall(key),
      UpdateExpression: expression,
      ConditionExpression: change.condition,
      ...bind(`${expression} ${change.condition ?? ''}`, values, change.names),
      ReturnValues: 'ALL_NEW',
    });
    const attributes = (await request.catch(refused))?.Attributes;
    return attributes && decode(attributes);
  }

  /** False means that the condition did not hold. */
  async delete(key: Key, condition?: string, values?: Values): Promise<boolean> {
    const request = this.call('DeleteItem', {
      TableName: this.name,
      Key: marshall(key),
      ConditionExpression: condition,
      ...bind(condition, values),
    });
    return (await request.catch(refused)) !== undefined;
  }
}

/** The clauses of an update that set each field which has a value. */
export function assignments(fields: object): string[] {
  return Object.entries(fields).flatMap(([name, value]) =>
    value === undefined ? [] : `#${name} = :${name}`,
  );
}

/** The `#names` and `:values` of each expression. The code has only a few. */
const placeholders = new Map<string, string[]>();

/** DynamoDB refuses names and values that the expressions don't use, and empty maps of them. */
function bind(expressions = '', values: Values = {}, names: Update['names'] = {}): Bound {
  let used = placeholders.get(expressions);
  if (!used) placeholders.set(expressions, (used = [...new Set(expressions.match(/[#:]\w+/g))]));
  const bound: Bound = {};
  for (const placeholder of used) {
    const name = placeholder.slice(1);
    if (placeholder.startsWith('#')) {
      (bound.ExpressionAttributeNames ??= {})[placeholder] = names[name] ?? name;
    } else (bound.ExpressionAttributeValues ??= {})[placeholder] = convertToAttr(values[name], ENCODING);
  }
  return bound;
}

function formatOf({ pk }: Key): number {
  return pk.startsWith(PARTITIONS.stores) ? STORE_FORMAT : SHARED_FORMAT;
}

function decode(attributes: Attributes): Item {
  const item = unmarshall(attributes) as Item;
  if ((item.v ?? 0) > STORE_FORMAT) {
    throw new Error(
      `The ledger has an item of format ${item.v}, written by a later Daywheel. Upgrade this one.`,
    );
  }
  return item;
}

/** The ledger of the job that this one follows, if it follows any. */
export function leaderLedger({ leader, clock, settings }: Ledger): Ledger | undefined {
  return leader && { table: leader.table, clock, settings };
}
