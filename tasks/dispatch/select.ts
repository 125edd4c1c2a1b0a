import { approveBilling } from '../../ledger/job/index.ts';
import type { Job } from '../../workflows/job/index.ts';
import { eraseStore, type EraseEvent } from '../operations/erase-store.ts';
import { skipPeriod, type SkipEvent } from '../operations/skip-period.ts';
import { survey, type SurveyEvent } from '../operations/survey.ts';
import { identify } from '../select/find-store.ts';
import { selectBucket } from '../select/select-bucket.ts';
import type { Opened, StepEvent } from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';

export type SelectEvent =
  | ({ readonly action: 'select' } & StepEvent<Opened>)
  | SurveyEvent
  | { readonly action: 'identify'; readonly storeId: string }
  | SkipEvent
  | { readonly action: 'approveBilling'; readonly date: string }
  | EraseEvent;

/** Select bucket, and the operations that need the job's `stores`. */
export function select(services: Services, job: Job, event: SelectEvent): Promise<unknown> {
  switch (event.action) {
    case 'select':
      return selectBucket(services, job, event);
    case 'survey':
      return survey(services, job, event);
    case 'identify':
      return identify(services, job, event);
    case 'skip':
      return skipPeriod(services, job, event);
    case 'approveBilling':
      return approveBilling(services, job, event.date);
    case 'erase':
      return eraseStore(services, job, event);
  }
}
