import { InvokeCommand, type InvokeCommandOutput } from '@aws-sdk/client-lambda';
import {
  describeFunctionError,
  type FrontAction,
  type FrontAnswer,
  type FrontInput,
  type SelectEvent,
} from '../../tasks/for-client.ts';
import { frontFunctionName } from '../../workflows/job/index.ts';
import { backOff, SECOND } from '../../workflows/schedule/index.ts';
import { OperationError, throwIfRefusal, UsageError, type ErrorInfo } from '../errors.ts';
import type { NamedJob } from './deployed-job.ts';

/** One of the job's functions threw or died. */
export class FunctionFailed extends OperationError {
  constructor(
    readonly error: ErrorInfo,
    purpose: string,
  ) {
    super(`The job could not ${purpose}: ${error.message}`);
  }
}

/** @throws FunctionFailed */
function answerIn<Answer>({ Payload, FunctionError }: InvokeCommandOutput, purpose: string): Answer {
  const payload = Payload?.transformToString() ?? '';
  if (FunctionError) throw new FunctionFailed(describeFunctionError(payload), purpose);
  return JSON.parse(payload) as Answer;
}

/** About five minutes. The function's few places may all be busy with ticks. */
const MAX_THROTTLES = 60;

/**
 * Asks one of the job's functions, which can reach the database and write the ledger.
 * @param purpose Ends the sentence "The job could not ...".
 */
export async function invoke<Answer>(
  { connection, clock }: NamedJob,
  name: string,
  event: SelectEvent,
  purpose: string,
): Promise<Answer> {
  const command = new InvokeCommand({ FunctionName: name, Payload: JSON.stringify(event) });
  for (let throttles = 0; ; throttles++) {
    try {
      return answerIn(await connection.invoker.send(command), purpose);
    } catch (error) {
      if ((error as Error).name !== 'TooManyRequestsException' || throttles === MAX_THROTTLES) throw error;
      await backOff(clock, 250, throttles + 1, 10 * SECOND);
    }
  }
}

/**
 * Makes one call of the job's front function. Its actions are safe to repeat, so the SDK may try again.
 * @param purpose Ends the sentence "The job could not ...".
 */
export async function askFront<Action extends FrontAction>(
  { name, connection }: NamedJob,
  action: Action,
  input: FrontInput<Action>,
  purpose: string,
): Promise<FrontAnswer<Action>> {
  const FunctionName = frontFunctionName(name);
  try {
    const command = new InvokeCommand({ FunctionName, Payload: JSON.stringify({ ...input, action }) });
    return answerIn(await connection.lambda.send(command), purpose);
  } catch (cause) {
    if (cause instanceof FunctionFailed) throwIfRefusal(cause.error);
    if (!isMissing(cause)) throw cause;
    throw new UsageError(
      `There is no job ${JSON.stringify(name)} in ${await connection.place()}, or it has no function ${FunctionName} yet. ` +
        "Check the name and its letter case, and after an upgrade deploy the job's stack before the app.",
      { cause },
    );
  }
}

/** Whether Lambda has no function of the name that was called. */
export function isMissing(error: unknown): boolean {
  return (error as Error).name === 'ResourceNotFoundException';
}
