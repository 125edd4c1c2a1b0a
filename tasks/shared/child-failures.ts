import type { ErrorInfo } from '../../ledger/store/index.ts';
import { safeText } from '../../workflows/secrets/index.ts';
import { parseObject, type Files } from './files.ts';
import type { RoundState } from './round-state.ts';

/** An error as Step Functions passes it on. */
export interface StateFailure {
  readonly Error?: string;
  readonly Cause?: string;
}

/** Where a Map has written its children's results. */
type Manifest = { readonly ResultFiles: { readonly FAILED?: { readonly Key: string }[] } };

/** An execution's cause names several stores, so it may be longer than one store's error. */
export const MAX_CAUSE_LENGTH = 4000;

/** A Lambda's cause is its error as JSON, and any other is plain text. */
export function describeFailure(
  { Error: name = 'Error', Cause: cause = '' }: StateFailure,
  limit?: number,
): ErrorInfo {
  const message = parseObject<{ errorMessage?: string }>(cause)?.errorMessage ?? cause;
  return { name: safeText(name, 100), message: safeText(message, limit) };
}

/** Why a child of the latest pass failed, from the Map's results. */
export async function firstChildFailure(
  files: Files,
  { mapRun }: RoundState,
): Promise<ErrorInfo | undefined> {
  if (!mapRun) return undefined;
  const read = async (key: string): Promise<unknown> => JSON.parse((await files.get(key)).toString());
  const manifest = (await read(mapRun.ResultWriterDetails.Key)) as Manifest;
  const [file] = manifest.ResultFiles.FAILED ?? [];
  const [child] = file ? ((await read(file.Key)) as StateFailure[]) : [];
  return child && describeFailure(child);
}

/** The error in the reply to a direct call of a function, under the name that Step Functions would give it. */
export function describeFunctionError(payload: string): ErrorInfo {
  const { errorType = 'Lambda.Unknown' } = JSON.parse(payload) as { errorType?: string };
  return describeFailure({ Error: errorType, Cause: payload });
}
