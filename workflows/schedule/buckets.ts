import { hash } from 'node:crypto';

export const PLACEMENTS = ['hash', 'uuid-modulo'] as const;

/**
 * `hash` spreads any kind of ID evenly. `uuid-modulo` is `abs(first 64 bits, signed, % buckets)`,
 * for teams whose hourly Lambda already places stores that way.
 */
export type Placement = (typeof PLACEMENTS)[number];

/** One of `buckets` equal shares of the stores, counted from 0. */
export interface Share {
  readonly bucket: number;
  readonly buckets: number;
}

/** A share of the stores, and the function that divides them. */
export interface PlacedShare extends Share {
  readonly placement: Placement;
}

export const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

const POSITIONS = 2 ** 32;

/** Users' ledgers and indexes depend on this function. It never changes. */
export function positionOf(storeId: string): number {
  return Number.parseInt(hash('md5', storeId, 'hex').slice(0, 8), 16);
}

/** Under `uuid-modulo` the ID must be a UUID. */
export function bucketOf(storeId: string, buckets: number, placement: Placement): number {
  if (placement === 'hash') return Math.floor((positionOf(storeId) * buckets) / POSITIONS);
  const high = BigInt.asIntN(64, BigInt(`0x${storeId.replaceAll('-', '').slice(0, 16)}`));
  return Math.abs(Number(high % BigInt(buckets)));
}

/** The positions that `hash` puts in a bucket: `from` is included and `to` is not. */
export function positionRange({ bucket, buckets }: Share): { from: number; to: number } {
  return {
    from: Math.ceil((bucket * POSITIONS) / buckets),
    to: Math.ceil(((bucket + 1) * POSITIONS) / buckets),
  };
}
