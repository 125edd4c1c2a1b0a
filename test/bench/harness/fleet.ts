import { createHash } from 'node:crypto';
import { bucketOf, type Share } from '../../../workflows/schedule/buckets.ts';

/** The same random-looking UUIDs on every run, all of them in one bucket. */
export function storeIds(
  count: number,
  share: Share = { bucket: 0, buckets: 1 },
  series = 'store',
): string[] {
  const ids: string[] = [];
  for (let index = 0; ids.length < count; index++) {
    const hex = createHash('md5').update(`${series} ${index}`).digest('hex');
    const id = hex.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    if (bucketOf(id, share.buckets, 'hash') === share.bucket) ids.push(id);
  }
  return ids;
}

export function labelOf(id: string): string {
  return `shop-${id.slice(0, 8)}.myshopify.com`;
}

/** How long a store takes, in milliseconds. It follows from the ID, so every contender does the same work. */
export const LENGTHS = {
  none: () => 0,
  '50 ms': () => 50,
  '1 s': () => 1000,
  /** From 0.5 to 1.5 s. */
  uniform: (id) => Math.round(500 + 1000 * fraction(id.slice(0, 8))),
  /** A mean of 1 s and a sigma of 1: half take under 0.6 s, and one in a hundred over 6 s. */
  'log-normal': (id) => Math.round(1000 * Math.exp(normal(id) - 0.5)),
} satisfies Record<string, (id: string) => number>;

export type Lengths = keyof typeof LENGTHS;

/** All the work of these stores, in seconds. */
export function workSeconds(ids: readonly string[], lengths: Lengths): number {
  return ids.reduce((sum, id) => sum + LENGTHS[lengths](id), 0) / 1000;
}

function fraction(hex: string): number {
  return (Number.parseInt(hex, 16) + 0.5) / 16 ** hex.length;
}

/** The Box-Muller transform. */
function normal(id: string): number {
  return Math.sqrt(-2 * Math.log(fraction(id.slice(0, 8)))) * Math.cos(2 * Math.PI * fraction(id.slice(-8)));
}
