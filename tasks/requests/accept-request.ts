import { lastDueAt, storesNamed, withRedrive, withRequest } from '../../ledger/store/for-tasks.ts';
import { WorkflowError } from '../../workflows/job/index.ts';
import { spellingsOf } from '../../workflows/sources/index.ts';
import type { FrontServices } from '../shared/services.ts';
import { debounceOf, submitRequest } from './submit-request.ts';

/** What `requestRun` sends. */
export interface RequestInput {
  /** An ID or a label. */
  readonly storeId: string;
  /** Passes over the debounce. */
  readonly now?: boolean | undefined;
  /** For a rerun, the latest time at which the window may start, in epoch milliseconds. */
  readonly since?: number | undefined;
}

/** Says where and when the outcome of a request will show. */
export interface Receipt {
  /** The record that holds the request. */
  readonly storeId: string;
  /** A run that begins at or after this time serves it. Epoch milliseconds. */
  readonly after: number;
  /** When it was accepted, by the job's clock. */
  readonly at: number;
}

/** Notes a request and queues it. Only the job's code can tell whether there is such a store, so that is checked later. */
export async function requestRun(
  services: FrontServices,
  { storeId: typed, now, since }: RequestInput,
): Promise<Receipt> {
  const debounce = debounceOf(services);
  if (since !== undefined && !Number.isSafeInteger(since)) {
    throw new WorkflowError('InvalidInput', `since is ${JSON.stringify(since)}. Give epoch milliseconds.`);
  }
  const [only, another] = await storesNamed(services, typed);
  const storeId = only !== undefined && another === undefined ? only : typed;
  const ask = {
    debounce: now ? 0 : debounce,
    since,
    label: spellingsOf(typed).includes(storeId) ? undefined : typed,
  };
  const { request } = await submitRequest(services, storeId, (record) =>
    withRequest(record, ask, services.clock.now()),
  );
  return { storeId, after: lastDueAt(request!), at: services.clock.now() };
}

/** Goes on with the store's failed run on demand, or sends its pending request again. Null if it has neither. */
export async function redriveRequest(
  services: FrontServices,
  { storeId }: { readonly storeId: string },
): Promise<Receipt | null> {
  debounceOf(services);
  const { request } = await submitRequest(services, storeId, (record) =>
    withRedrive(record, services.clock.now()),
  );
  return request ? { storeId, after: request.after, at: services.clock.now() } : null;
}
