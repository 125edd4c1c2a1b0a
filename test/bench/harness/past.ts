import assert from 'node:assert/strict';
import { unmarshall } from '@aws-sdk/util-dynamodb';
import { recordFromItem } from '../../../ledger/store/record-item.ts';
import { itemSize, type Item as WireItem } from '../../../local/dynamodb/capacity.ts';
import type { Settings } from '../../../workflows/job/settings.ts';
import { DAY, formatTime, shareOf, slotStart, type Slot } from '../../../workflows/schedule/slots.ts';
import type { Store } from '../../../workflows/sources/store-entry.ts';
import { scene } from '../../simulation/scene.ts';
import type { World } from '../../simulation/world/world.ts';
import { jobWith, type Features } from '../jobs/features.ts';
import { storeIds } from './fleet.ts';

/** A record moves rows out about once in this many runs at most, so stores of this many ages are at every stage of that. */
const AGES = 28;

/** Stores that have succeeded in every period for as long as the ledger keeps. */
export interface Past {
  /** As the source gives them. */
  readonly stores: readonly Store[];
  /** Their records, in the same order. */
  readonly records: readonly WireItem[];
  /** What a store keeps in the table, on average. */
  readonly items: number;
  readonly bytes: number;
}

/** What sets a job apart from a plain one. */
export interface PastOptions {
  readonly features?: Features;
  /** The source's other fields for a store. */
  readonly fields?: (id: string, index: number) => Partial<Store>;
  /** The settings of a job that follows this one, with the same code and source. */
  readonly follower?: Settings;
}

/** A job in the simulation, which ticks the same slot each day. A new store joins on each of its first days. */
export function dailyScene(settings: Settings, slot: Slot, options: PastOptions, first: number) {
  const { features = {}, fields, follower } = options;
  const { run, ...job } = jobWith(features);
  const sceneOf = (own: Settings, beside?: World) => {
    const made = scene({
      now: formatTime(first),
      settings: { ...own, catchUp: false, onDemand: undefined, canary: undefined },
      job,
      beside,
      run: (context, invocation) => invocation.sleep(1000).then(() => run(context)),
    });
    made.world.codeVersion = 'c0ffee12';
    return made;
  };
  const { world, machine } = sceneOf(settings);
  const worlds = follower ? [world, sceneOf(follower, world).world] : [world];
  const stores = storeIds(AGES, shareOf(slot)).map((id, index) => ({
    id,
    ...(features.firstPeriod && { activeFrom: formatTime(first + index * DAY).slice(0, 10) }),
    ...fields?.(id, index),
  }));
  let day = 0;
  const playUntil = async (end: number): Promise<void> => {
    for (let time; (time = first + day * DAY) < end; day++) {
      for (const one of worlds) one.stores = stores.slice(0, day + 1);
      await world.clock.run({ time });
      const { status, cause } = await machine.end(await machine.tick(time));
      assert.equal(status, 'SUCCEEDED', cause);
    }
  };
  return { worlds, stores, playUntil };
}

/** The tick from which a job must have run for all its stores to have a full history in this slot. */
export function firstTick({ retention }: Settings, slot: Slot): number {
  return slotStart(slot) - retention - AGES * DAY;
}

/** Plays the days before this slot through the real tasks, on the simulation's clock. The follower's past comes second. */
export async function playPast(settings: Settings, slot: Slot, options: PastOptions = {}): Promise<Past[]> {
  const { worlds, stores, playUntil } = dailyScene(settings, slot, options, firstTick(settings, slot));
  await playUntil(slotStart(slot));
  return worlds.map(({ dynamo }) => {
    dynamo.deleteExpired();
    const items = dynamo.items().filter(({ pk }) => pk.S!.startsWith('s#')) as WireItem[];
    return {
      stores,
      records: stores.map(({ id }) => items.find(({ pk, sk }) => pk.S === `s#${id}` && sk.S === 'record')!),
      items: items.length / AGES,
      bytes: items.reduce((sum, item) => sum + itemSize(item), 0) / AGES,
    };
  });
}

/** One of a plain job's records for each stage between two moves of its rows, so that no stage counts more than another. */
export function oneAtEachStage({ records }: Past): WireItem[] {
  const rowsOf = (item: WireItem): number => recordFromItem(unmarshall(item as never) as never).runs.length;
  return [...new Map(records.map((item) => [rowsOf(item), item])).values()];
}
