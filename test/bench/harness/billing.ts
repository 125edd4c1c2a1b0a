import { addUsage, dollarsFor, GB, type Usage } from '../../../client/views/cost/bill.ts';
import { ASSUMED, MONTH } from '../../../client/views/cost/estimate.ts';
import type { Usage as Counts } from '../../../local/index.ts';
import { DAY } from '../../../workflows/schedule/slots.ts';
import { figure, type Row } from './benchmark.ts';

export const DAYS_A_MONTH = MONTH / DAY;

/** Every contender's per-store Lambda has Daywheel's default size. */
export const LAMBDA_GB = 0.5;

/**
 * The runtime's counts, in the price list's terms, with Lambda's own log lines added. The time of the Lambdas that run
 * stores is assumed, alike for every contender: here ten of them share two cores, and mostly wait for each other.
 */
export function billable(
  { transitions, functions, dynamodb, s3 }: Counts,
  attempts: number,
  parallelism: number,
): Usage {
  const lambdas = Object.entries(functions).map(([name, { invocations, gbSeconds, logBytes }]) => ({
    invocations,
    gbSeconds: /-((Job|First|Second)Run|runfunction)/.test(name)
      ? (attempts * ASSUMED.ledgerSecondsPerRun * LAMBDA_GB) / parallelism
      : gbSeconds,
    logBytes: logBytes + invocations * ASSUMED.logBytesPerInvocation,
  }));
  const { readUnits, writeUnits } = dynamodb;
  return addUsage([...lambdas, { transitions, readUnits, writeUnits, s3Puts: s3.puts, s3Gets: s3.gets }]);
}

/** A day of keeping these items. DynamoDB bills 100 bytes for each, beyond its size. */
export function storedForADay(items: number, bytes: number): Usage {
  return { tableGbMonths: (bytes + items * 100) / GB / DAYS_A_MONTH };
}

/** Where the dollars go. */
export function dollarsByUse(usage: Usage): Record<string, number> {
  return Object.fromEntries(
    Object.entries(usage).map(([name, count]) => [name, dollarsFor({ [name]: count })]),
  );
}

/** Dollars for a million runs, given what this many used. */
export function perMillion(usage: Usage, runs: number): number {
  return (dollarsFor(usage) * 1e6) / runs;
}

export function dollars(amount: number): string {
  return `$${figure(amount, 2)}`;
}

/** The verdict on what `plan` says, given the dollars that were counted. */
export function againstPlan(planned: number, counted: number, figures: object = {}): Omit<Row, 'what'> {
  const off = planned / counted - 1;
  return {
    target: 'within 15%',
    result: `${dollars(planned)} against ${dollars(counted)} counted: ${off < 0 ? '' : '+'}${figure(100 * off)}%`,
    met: Math.abs(off) <= 0.15,
    figures: { planned, counted, ...figures },
  };
}
