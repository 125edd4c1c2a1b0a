import type { ReactNode } from 'react';
import type { RunReport } from '../../../client/views/index.ts';
import { runRemarks } from '../../sentences.ts';
import { AwsLink, ErrorText, Folded } from './parts.tsx';
import { secondOf } from './words.ts';

/** Why a run stands as it does: its error, its reason or its result, and the way to its execution. */
export function RunNotes({ run }: { run: Partial<Omit<RunReport, 'outcome'>> }): ReactNode {
  const { error, reason, result, notBefore, earlierSuccessAt, url } = run;
  return (
    <div className="notes">
      {error && <ErrorText error={error} />}
      {reason && (
        <span>
          <Folded text={reason} />
        </span>
      )}
      {result !== undefined && (
        <code>
          <Folded text={JSON.stringify(result)} />
        </code>
      )}
      {runRemarks(run).map((remark) => (
        <span key={remark} className="text">
          {remark}
        </span>
      ))}
      {notBefore && (
        <span>
          {Date.parse(notBefore) > Date.now() ? 'Waits until' : 'Due again since'} {secondOf(notBefore)} UTC
        </span>
      )}
      {earlierSuccessAt && <span>Forced again after its success at {secondOf(earlierSuccessAt)} UTC</span>}
      <AwsLink url={url} />
    </div>
  );
}
