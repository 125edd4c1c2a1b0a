/** Errors of a whole execution that trying again cannot mend, so the state machine does not retry them. */
export const FINAL_ERRORS = [
  'InvalidInput',
  'InvalidJob',
  'InvalidStore',
  'JobPaused',
  'JobHalted',
  'LeaderHasNotRun',
  'PastRetention',
  'SelectionTimedOut',
  'StoreNotSelected',
  'NewExecutionNeeded',
  'StoresFailed',
  'HookFailed',
] as const;

/** How Run stores tells its child execution what to do next. */
type ChildSignal = 'StoreError' | 'ShortWait' | 'StoreFailed' | 'LedgerUnavailable';

/** An error that the state machine matches by name. */
export class WorkflowError extends Error {
  override readonly name: (typeof FINAL_ERRORS)[number] | ChildSignal;

  constructor(name: WorkflowError['name'], message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = name;
  }
}

/** Whether the error refuses what someone asked for, so that asking differently would mend it. */
export function isRefusal(error: unknown): boolean {
  return ['StoreNotSelected', 'InvalidInput', 'PastRetention'].includes(
    (error as Error | undefined)?.name ?? '',
  );
}

/** A `catch` handler that turns the error of this name into undefined, and throws any other. */
export function ignore(name: string): (error: Error) => undefined {
  return (error) => {
    if (error.name !== name) throw error;
  };
}
