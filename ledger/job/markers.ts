import { executionName, type Settings } from '../../workflows/job/index.ts';
import { isUnexpired } from '../table/check-item.ts';
import type { Item, Key, Ledger } from '../table/table.ts';

/**
 * An execution may be aborted or die at any point, and then cannot say so. One for a whole slot shows in that slot's record.
 * Any other puts a marker in the ledger when it begins, and removes it when it has ended well.
 * Step Functions says which are still running.
 */
export class Markers<Marker extends { readonly executionArn: string }> {
  constructor(
    private readonly partition: string,
    private readonly fromItem: (item: Item) => Marker,
    /** Gives the marker's attributes, and when it expires in epoch milliseconds. */
    private readonly toItem: (marker: Marker, settings: Settings) => { readonly expiresAt: number },
  ) {}

  async put({ table, settings }: Ledger, marker: Marker): Promise<void> {
    const { expiresAt, ...attributes } = this.toItem(marker, settings);
    await table.put({ ...this.keyOf(marker.executionArn), ...attributes, ttl: Math.ceil(expiresAt / 1000) });
  }

  async remove({ table }: Ledger, executionArn: string): Promise<void> {
    await table.delete(this.keyOf(executionArn));
  }

  async get({ table }: Ledger, executionArn: string): Promise<Marker | undefined> {
    const item = await table.get(this.keyOf(executionArn), true);
    return item && this.fromItem(item);
  }

  async all({ table, clock }: Ledger): Promise<Marker[]> {
    const items = await table.query('#pk = :pk', { values: { pk: this.partition } });
    return items.filter((item) => isUnexpired(item, clock.now())).map((item) => this.fromItem(item));
  }

  private keyOf(executionArn: string): Key {
    return { pk: this.partition, sk: executionName(executionArn) };
  }
}
