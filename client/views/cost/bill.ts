/** AWS's gigabyte. */
export const GB = 2 ** 30;

/** The prices are second-hand: taken from third parties' notes, most of them of August to October 2026, and not from a bill or from AWS's price list. */
export const PRICES = { asOf: '2026-10', region: 'us-east-1' };

/** US dollars for one of each thing that AWS charges for, with no free tier. */
const DOLLARS = {
  /** Standard workflows. An execution's start and end count. A Distributed Map pays one for each child, on top of the child's own. */
  transitions: 25 / 1e6,
  invocations: 0.2 / 1e6,
  /** Lambda on arm64. */
  gbSeconds: 0.000_013_333_4,
  /** DynamoDB on demand. */
  writeUnits: 0.625 / 1e6,
  readUnits: 0.125 / 1e6,
  /** A month of the table's storage, and of its point-in-time recovery. */
  tableGbMonths: 0.25 + 0.2,
  s3Puts: 0.005 / 1e3,
  s3Gets: 0.0004 / 1e3,
  /** A send, a receive or a delete on a standard queue. */
  sqsRequests: 0.4 / 1e6,
  logBytes: 0.5 / GB,
  metricMonths: 0.3,
  alarmMonths: 0.1,
};

/** How much of each is used, counted or estimated. Whatever is left out is 0. */
export type Usage = Readonly<Partial<typeof DOLLARS>>;

export function dollarsFor(usage: Usage): number {
  return Object.entries(usage).reduce((sum, [name, count]) => sum + count * DOLLARS[name as keyof Usage], 0);
}

/** The sum of several usages, each of them `times` over. */
export function addUsage(usages: readonly Usage[], times = 1): Usage {
  const sum: Record<string, number> = {};
  for (const [name, count] of usages.flatMap((usage) => Object.entries(usage))) {
    sum[name] = (sum[name] ?? 0) + count * times;
  }
  return sum;
}
