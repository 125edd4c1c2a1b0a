import { WorkflowError } from '../../workflows/job/index.ts';
import { pauseStore, recordAction, resumeStore, resync } from '../operations/steer-store.ts';
import { redriveRequest, requestRun } from '../requests/submit-request.ts';
import { requireStoreId } from '../shared/refusals.ts';
import type { QueueServices } from '../shared/services.ts';
import { readStoreStatus, type StoreFacts } from '../status/store-status.ts';

async function store(services: QueueServices, { storeId }: { storeId: string }): Promise<StoreFacts> {
  return (await readStoreStatus(services, storeId)).facts;
}

/** Apps that are already deployed send these, so what each takes and answers may only grow. */
const ACTIONS = { requestRun, redriveRequest, store, resync, pauseStore, resumeStore, recordAction } as const;

type FrontActions = typeof ACTIONS;

export type FrontAction = keyof FrontActions;
export type FrontInput<Action extends FrontAction> = Parameters<FrontActions[Action]>[1];
export type FrontAnswer<Action extends FrontAction> = Awaited<ReturnType<FrontActions[Action]>>;
export type FrontEvent = {
  [Action in FrontAction]: { readonly action: Action } & FrontInput<Action>;
}[FrontAction];

/** What an app may ask about one store. None of it needs the job's code. */
export async function front(services: QueueServices, event: FrontEvent): Promise<unknown> {
  if (!Object.hasOwn(ACTIONS, event?.action)) {
    throw new WorkflowError(
      'InvalidInput',
      `The job has no action ${JSON.stringify(event?.action)}. If the app has a later Daywheel than the job, deploy the job's stack.`,
    );
  }
  return ACTIONS[event.action](services, { ...event, storeId: requireStoreId(event.storeId) } as never);
}
