import type { ErrorInfo, Round, RunPeriod, StoreRecord } from '../ledger/store/index.ts';
import { callHooks, noticeOf, type HooksInput, type RunServices } from '../tasks/for-testing.ts';
import { PAYLOAD_FORMAT, WorkflowError, type Job } from '../workflows/job/index.ts';
import { slotStart, type PeriodSpan, type Slot } from '../workflows/schedule/index.ts';
import type { TestRun } from './test-run.ts';

/** Calls a job's hooks through the task that calls them on AWS. */
export class TestHooks {
  /** A hook that throws changes no outcome, so this is the only place where it shows. */
  readonly errors: string[] = [];
  /** How each store ended in each slot that has visited it. */
  private readonly visits = new Map<string, { slotStart: number; status: TestRun['status'] }>();
  /** The counts that `onPeriodEnd` was last given, by period. */
  private readonly told = new Map<string, string>();
  private executions = 0;

  constructor(
    private readonly job: Job,
    private readonly services: RunServices,
  ) {}

  noteVisit(storeId: string, slot: Slot, status: TestRun['status']): void {
    this.visits.set(`${slot.time} ${storeId}`, { slotStart: slotStart(slot), status });
  }

  async tellFailure(
    record: StoreRecord,
    failure: { storeId: string; label: string | undefined; period: RunPeriod; error: ErrorInfo | undefined },
    round: Round,
  ): Promise<void> {
    if (!this.job.onFailure) return;
    await this.call({ hook: 'onFailure', failures: [noticeOf(failure, record, round)] });
  }

  /** Counts the stores that this test has run in the period. The same counts are told only once. */
  async tellPeriodEnd(period: PeriodSpan): Promise<void> {
    const visits = [...this.visits.values()].filter(
      (visit) => visit.slotStart >= period.start && visit.slotStart < period.end,
    );
    // A day that `onlyOn` leaves out is no period of the job's.
    if (this.services.settings.schedule?.onlyOn && visits.length === 0) return;
    const count = (wanted: TestRun['status']): number =>
      visits.filter(({ status }) => status === wanted).length;
    const counts = {
      succeeded: count('succeeded'),
      skipped: count('skipped'),
      failed: count('failed'),
      paused: count('paused'),
      needsAction: count('needsAction'),
    };
    if (this.told.get(period.id) === JSON.stringify(counts)) return;
    this.told.set(period.id, JSON.stringify(counts));
    await this.call({ hook: 'onPeriodEnd', period, counts });
  }

  private async call(input: HooksInput): Promise<void> {
    const { services, job } = this;
    const execution = {
      arn: `hooks-${this.executions++}`,
      stateMachineArn: 'test',
      redriveCount: 0,
      startTime: new Date(services.clock.now()).toISOString(),
      format: PAYLOAD_FORMAT,
    };
    const invocation = { awsRequestId: 'test', getRemainingTimeInMillis: () => services.settings.timeout };
    try {
      await callHooks(services, job, { state: input, execution }, invocation);
    } catch (error) {
      if (!(error instanceof WorkflowError && error.name === 'HookFailed')) throw error;
      this.errors.push(error.message);
    }
  }
}
