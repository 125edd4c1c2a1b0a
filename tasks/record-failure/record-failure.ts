import { withDetails } from '../../ledger/store/for-tasks.ts';
import { safeText } from '../../workflows/secrets/index.ts';
import { describeFailure, MAX_CAUSE_LENGTH, type StateFailure } from '../shared/child-failures.ts';
import { storesOfPack, type PackItem } from '../shared/pack-item.ts';
import type { ExecutionRound, StepEvent } from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import { releaseStores } from './release-stores.ts';

/** A child's state after Run stores has failed. */
export interface FailedChild extends PackItem {
  readonly round: ExecutionRound;
  readonly failure: StateFailure;
}

/**
 * Releases the stores of a task that died.
 * @returns What the child execution fails with.
 */
export async function recordFailure(
  services: Services,
  { state }: StepEvent<FailedChild>,
): Promise<{ error: string; cause: string }> {
  const failure = describeFailure(state.failure, MAX_CAUSE_LENGTH);
  const cutOff = await releaseStores(services, storesOfPack(state), failure, (record, store) =>
    withDetails(record, store, state.round),
  );
  const names = safeText(cutOff.map(({ id, label }) => label ?? id).join(', '));
  return { error: failure.name, cause: failure.message + (names ? ` (while running ${names})` : '') };
}
