import { gzipSync } from 'node:zlib';
import type { ErrorInfo, RunPeriod } from '../../ledger/store/index.ts';
import { groupBy } from '../../workflows/collections.ts';
import { safeText } from '../../workflows/secrets/index.ts';

/** A line of a slot's report. */
export interface FailedStore {
  readonly storeId: string;
  readonly label?: string | undefined;
  /** Absent from the reports of format 1, where it is the slot's, and for a store that had no run. */
  readonly period?: RunPeriod | undefined;
  readonly error?: ErrorInfo | undefined;
  readonly attempts?: number | undefined;
  /** The ARN of the child execution that last ran it. */
  readonly child?: string | undefined;
  /** The source gave an ID that cannot be run, so it has no ledger item. */
  readonly rejected?: true | undefined;
}

const NAMED_IN_CAUSE = 5;

/** Names the first few failures, in a text short enough for an execution's cause. */
export function listFailures(failures: Iterable<FailedStore>, total: number): string {
  const named: FailedStore[] = [];
  for (const failure of failures) if (named.push(failure) === NAMED_IN_CAUSE) break;
  const byError = groupBy(named, ({ error }) => `${error?.name}: ${safeText(error?.message ?? '', 300)}`);
  const nameOf = ({ storeId, label }: FailedStore): string => safeText(label ?? storeId, 120);
  const groups = [...byError].map(([text, stores]) => `${stores.map(nameOf).join(', ')} (${text})`);
  return groups.join('; ') + (total > named.length ? `; and ${total - named.length} more` : '');
}

/** A report in the making. It is compressed as it grows: in an outage every store of a huge bucket has a line. */
export class Report {
  count = 0;
  private readonly first: FailedStore[] = [];
  private readonly parts: Buffer[] = [];
  private text = '';

  add(failure: FailedStore): void {
    if (this.count++ < NAMED_IN_CAUSE) this.first.push(failure);
    this.text += `${JSON.stringify(failure)}\n`;
    if (this.text.length > 1_000_000) this.flush();
  }

  /** The cause of a red execution. It is worded for the AWS console. */
  cause(total: number, slotTime: string, url: string): string {
    return (
      `${this.count} of ${total} stores failed in the slot ${slotTime}: ${listFailures(this.first, this.count)}. ` +
      `The full report is ${url}. Redrive this execution to run only those stores again.`
    );
  }

  /** Gzip members in a row are one gzip file. */
  finish(): Buffer {
    this.flush();
    return Buffer.concat(this.parts);
  }

  private flush(): void {
    this.parts.push(gzipSync(this.text));
    this.text = '';
  }
}
