import { openSlot } from '../open/open-slot.ts';
import { recordFailure, type FailedChild } from '../record-failure/record-failure.ts';
import { reviewResults } from '../review/review-results.ts';
import type { RoundState, StepEvent } from '../shared/round-state.ts';
import type { ControlServices } from '../shared/services.ts';

export type ControlEvent =
  | ({ readonly action: 'open' } & StepEvent<unknown>)
  | ({ readonly action: 'review' } & StepEvent<RoundState>)
  | ({ readonly action: 'recordFailure' } & StepEvent<FailedChild>);

/** The states that need no user code. */
export function control(services: ControlServices, event: ControlEvent): Promise<unknown> {
  switch (event.action) {
    case 'open':
      return openSlot(services, event);
    case 'review':
      return reviewResults(services, event);
    case 'recordFailure':
      return recordFailure(services, event);
  }
}
