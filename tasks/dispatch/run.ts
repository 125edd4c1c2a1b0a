import type { Job } from '../../workflows/job/index.ts';
import { callHooks, type HooksState } from '../hooks/call-hooks.ts';
import type { TurnEvent } from '../requests/turn.ts';
import { runOnDemand } from '../requests/run-on-demand.ts';
import type { StepEvent } from '../shared/round-state.ts';
import { runStores, type RunEvent } from '../run/run-stores.ts';
import type { Invocation, RunServices } from '../run/task.ts';

export type RunFunctionEvent =
  | ({ readonly action?: undefined } & RunEvent)
  | TurnEvent
  | ({ readonly action: 'callHooks' } & StepEvent<HooksState>);

/** The states that call the job's `run` or its hooks. */
export function run(
  services: RunServices,
  job: Job,
  event: RunFunctionEvent,
  invocation: Invocation,
): Promise<object> {
  switch (event.action) {
    case undefined:
      return runStores(services, job, event, invocation);
    case 'runOnDemand':
      return runOnDemand(services, job, event, invocation);
    case 'callHooks':
      return callHooks(services, job, event, invocation);
  }
}
