import { isOnDemand, isUnfinished, readHistory, type StoreRecord } from '../../ledger/store/index.ts';
import { MINUTE, SECOND } from '../../workflows/schedule/index.ts';
import { redact } from '../../workflows/secrets/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';

/** A line that `logger` wrote about a store. */
interface LogLine {
  readonly time: string;
  readonly level: string;
  readonly message: string;
  /** The line's other fields, as JSON text. */
  readonly details?: string | undefined;
}

/** A run's last lines, oldest first. */
export interface RunLog {
  readonly lines: LogLine[];
  /** How many of its lines come before those. */
  readonly earlier: number;
  /** False if the log group was too long to search, and may have still more. */
  readonly complete: boolean;
}

/** Which of a period's runs is meant, and how much of it. */
interface RunLogOptions {
  /** @default false */
  readonly onDemand?: boolean | undefined;
  /** How many lines to give. @default 200 */
  readonly last?: number | undefined;
}

/** After the first time and up to the second, in epoch milliseconds. */
type Span = readonly [after: number, until: number];

/** CloudWatch may answer a filter with empty pages for as long as it is searching. */
const MAX_PAGES = 20;
/** The task writes these once the ledger has the outcome, and so a moment after the run's recorded end. */
const RUN_ENDED = /^Store (succeeded|skipped|expired|failed)\b/;
const ATTEMPT_ENDED = /^Store will (be tried again|go on later)$/;

/** Every line has these, or the page shows them already. */
const KNOWN_FIELDS = new Set([
  'level',
  'message',
  'timestamp',
  'service',
  'job',
  'storeId',
  'period',
  'sampling_rate',
  'xray_trace_id',
]);

/**
 * The lines of one run's latest round. A store may run several times in a period, by force or on demand, and a
 * line names only the period. So the run's lines are those between the end of the run before it and its own.
 * @param endedAt When the run reached its outcome, to the second, or now if it is running. In epoch milliseconds.
 */
export async function readRunLog(
  job: DeployedJob,
  storeId: string,
  period: string,
  endedAt: number,
  { onDemand = false, last = 200 }: RunLogOptions = {},
): Promise<RunLog> {
  const { record } = await readHistory(job, storeId);
  const [until, previousEnd] = endsOfRuns(record, period, endedAt, onDemand);
  const after = Math.max(previousEnd, until - job.settings.maxDuration - job.settings.timeout);
  const whole = await filterLog(job, storeId, period, [after, until + MINUTE]);
  // The search goes forwards, and it is the end of a run that says what went wrong.
  const found = whole.complete
    ? whole
    : await filterLog(job, storeId, period, [Math.max(after, until - MINUTE), until + MINUTE]);
  const own = linesOfLastRun(found.lines, until, after === previousEnd);
  return { lines: own.slice(-last), earlier: Math.max(0, own.length - last), complete: whole.complete };
}

/**
 * Keeps the lines up to the outcome that was recorded at `until`, and after the outcome of any run before that.
 * @param followsAnother The lines begin where another run was recorded as ended, so the first may be its outcome.
 */
function linesOfLastRun(lines: readonly LogLine[], until: number, followsAnother: boolean): LogLine[] {
  const isOutcome = ({ message }: LogLine): boolean => RUN_ENDED.test(message) || ATTEMPT_ENDED.test(message);
  const earlier = lines.filter(({ time }) => Date.parse(time) < until);
  const later = lines.slice(earlier.length);
  const end = later.findIndex((line) => isOutcome(line) || Date.parse(line.time) > until);
  const ending = end === -1 ? later : later.slice(0, isOutcome(later[end]!) ? end + 1 : end);
  const all = [...earlier.slice(followsAnother && earlier[0] && isOutcome(earlier[0]) ? 1 : 0), ...ending];
  return all.slice(all.slice(0, -1).findLastIndex(({ message }) => RUN_ENDED.test(message)) + 1);
}

/** When the run ended, and when the last of the period's other runs before it did, in epoch milliseconds. */
function endsOfRuns(
  record: StoreRecord,
  period: string,
  endedAt: number,
  onDemand: boolean,
): [number, number] {
  const runs = record.runs.filter((run) => run.period.id === period);
  const own = runs
    .filter((run) => isOnDemand(run) === onDemand && run.at < endedAt + SECOND)
    .toSorted((a, b) => a.at - b.at)
    .at(-1);
  const isRunning = record.lease?.period.id === period && record.lease.startedAt <= endedAt;
  const until = isRunning || !own ? endedAt : own.at;
  const ends = runs.flatMap((run) => (run === own && isUnfinished(run) ? (run.replaces?.at ?? []) : run.at));
  return [until, Math.max(...ends.filter((end) => end < until))];
}

async function filterLog(
  { connection, logGroup }: DeployedJob,
  storeId: string,
  period: string,
  [after, until]: Span,
): Promise<Omit<RunLog, 'earlier'>> {
  // Only the console reads logs, so the command does not wait for this client to load.
  const { CloudWatchLogsClient, FilterLogEventsCommand } = await import('@aws-sdk/client-cloudwatch-logs');
  const client = new CloudWatchLogsClient(connection.configure(15 * SECOND));
  const request = {
    logGroupName: logGroup,
    filterPattern: `{ $.storeId = ${JSON.stringify(storeId)} && $.period = ${JSON.stringify(period)} }`,
    startTime: after + 1,
    endTime: until,
  };
  const lines: LogLine[] = [];
  let nextToken: string | undefined;
  for (let pages = 0; logGroup && pages < MAX_PAGES; pages++) {
    const page = await client.send(new FilterLogEventsCommand({ ...request, nextToken }));
    for (const { message = '{}' } of page.events ?? []) {
      const fields = JSON.parse(message) as Record<string, unknown>;
      // An asterisk in a filter matches anything, so an ID that has one finds other stores' lines too.
      if (fields.storeId === storeId) lines.push(toLine(fields));
    }
    if (!(nextToken = page.nextToken)) break;
  }
  return { lines: lines.sort((a, b) => a.time.localeCompare(b.time)), complete: nextToken === undefined };
}

function toLine(fields: Record<string, unknown>): LogLine {
  const others = Object.entries(fields).filter(([name]) => !KNOWN_FIELDS.has(name));
  const details = others.length > 0 ? redact(JSON.stringify(Object.fromEntries(others))) : undefined;
  const { timestamp, level, message } = fields;
  return { time: String(timestamp), level: String(level), message: redact(String(message)), details };
}
