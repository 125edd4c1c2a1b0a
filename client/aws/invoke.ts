import { InvokeCommand, type InvokeCommandOutput } from '@aws-sdk/client-lambda';
import { describeFunctionError, type SelectEvent } from '../../tasks/for-client.ts';
import { backOff, SECOND } from '../../workflows/schedule/index.ts';
import { OperationError, type ErrorInfo } from '../errors.ts';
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
export function answerIn<Answer>({ Payload, FunctionError }: InvokeCommandOutput, purpose: string): Answer {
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
