import type { RunPeriod } from '../../ledger/store/index.ts';
import type { FailureNotice } from '../hooks/start-hooks.ts';

/** What the relay asks of the on-demand function. */
export interface TurnEvent {
  readonly action: 'runOnDemand';
  readonly storeId: string;
}

/** How a turn ended. `at` is the time up to which it has dealt with the store's requests. */
export type Turn =
  /** The record has no request left. */
  | { readonly outcome: 'served' }
  /** An earlier run serves the request, which is still in the record. */
  | { readonly outcome: 'covered'; readonly at: number }
  /** The run is to go on after a wait that is part of it, such as a backoff or a pause. `carried` is the period of a slot's run that the turn has finished. */
  | {
      readonly outcome: 'later';
      readonly ms: number;
      readonly threw?: boolean;
      readonly carried?: { period: RunPeriod; until: number };
    }
  /** Something else has the store, or there was no place for it. The request grows more overdue meanwhile. */
  | { readonly outcome: 'busy' }
  /** The run has failed for good, or needs action. The notice is there if the job has `onFailure`, and `key` names this failure. */
  | {
      readonly outcome: 'failed';
      readonly at: number;
      readonly key: string;
      readonly needsAction: boolean;
      readonly notice: FailureNotice | undefined;
    }
  /** The source does not give this store. If the name stands for another, `instead` is that one's ID. */
  | {
      readonly outcome: 'notSelected';
      readonly at: number;
      readonly reason: string;
      readonly instead?: string;
    }
  /** The label by which the store was asked for is no longer its own. */
  | { readonly outcome: 'relabelled'; readonly label: string; readonly instead: string | undefined };

/** Whether a secret that has been rotated could be why the turn ended as it did. */
export function wentWrong(turn: Turn): boolean {
  return turn.outcome === 'failed' || (turn.outcome === 'later' && turn.threw === true);
}

/** Why a request for this name gets no run. */
export function notSelected(typed: string): string {
  return `The job's stores do not include ${JSON.stringify(typed)}, so the request was dropped.`;
}
