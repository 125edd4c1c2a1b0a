import { eraseStore, type Erased } from '../../../client/actions/index.ts';
import { SOME_LOG } from '../outcomes.ts';
import type { Session } from '../session.ts';
import { counted, storeLabel } from '../text.ts';

/** `daywheel erase`. */
export async function erase(session: Session): Promise<boolean> {
  const { store = '', dryRun } = session.options;
  const job = await session.job({ logs: SOME_LOG });
  const planned = await eraseStore(job, store, { dryRun: true });
  const { storeId } = planned;
  if (dryRun) return session.dryRun(job, `erase ${describe(planned)}`, planned, leftLines(planned));
  await session.approve(job, () => `erase ${describe(planned)}`);
  const erased = await eraseStore(job, storeId);
  session.terminal.result(erased, () => [
    erased.items > 0
      ? `Erased ${describe(erased)}.`
      : `The ledger of ${job.name} has nothing about ${storeLabel(storeId)}.`,
    ...leftLines(erased),
  ]);
  return true;
}

function describe({ storeId, items, forgiven }: Erased): string {
  const owed = forgiven > 0 ? `, and ${counted(forgiven, 'owed period')} that will never run` : '';
  return `the store ${storeLabel(storeId)} (${counted(items, 'item')}${owed})`;
}

function leftLines({ leftToExpire, keptCursor }: Erased): string[] {
  return [
    'Left to expire:',
    ...leftToExpire.map(({ what, goneBy }) => `  ${what}${goneBy ? `: by ${goneBy.slice(0, 10)}` : ''}`),
    ...(keptCursor
      ? [
          'Kept: the end of its last settled or forgiven period, under a hash of its ID, so that it cannot be billed twice.',
        ]
      : []),
  ];
}
