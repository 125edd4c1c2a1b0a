import { FOLDERS } from '../../tasks/shared/files.ts';
import { RESULTS_PREFIX } from '../../workflows/job/settings.ts';
import { placesOf } from './traces.ts';
import type { World } from './world/world.ts';

/** Text that is in the store's label, in its results and in its errors, and nowhere else. */
export const markOf = (storeId: string) => `private-${storeId.slice(0, 8)}`;

/** `erase` reports these as left to expire: the lists of `plan` and `audit`, and Step Functions' own copies. */
const LEFT_TO_EXPIRE = [FOLDERS.surveys, `${RESULTS_PREFIX}/`];

/** The keys of the items and objects that hold the store's label, results or errors. */
export function tracesOf(world: World, storeId: string) {
  return placesOf(world, markOf(storeId)).filter(
    (key) => !LEFT_TO_EXPIRE.some((folder) => key.startsWith(folder)),
  );
}
