import { figure, type Row } from './benchmark.ts';

/** What one use of a feature took. `requests` are the calls of DynamoDB, S3, SQS and Lambda, where those can be counted. */
export interface Taken {
  readonly ms: number;
  readonly requests?: number;
}

/** Measures at a size and at ten times that, and gives a row for each thing that was measured. */
export async function* smallAndLarge(
  small: number,
  unit: string,
  measure: (size: number) => Promise<Map<string, Taken>>,
): AsyncIterable<Row> {
  const sizes = [small, 10 * small];
  const columns = [await measure(sizes[0]), await measure(sizes[1])];
  const both = (values: number[]): string => values.map((value) => figure(value)).join(' / ');
  for (const what of columns[0].keys()) {
    const ms = columns.map((column) => column.get(what)!.ms);
    const requests = columns.flatMap((column) => column.get(what)!.requests ?? []);
    const isCounted = requests.length > 0;
    yield {
      what: `${what}, with ${both(sizes)} ${unit}`,
      result: `${both(ms)} ms${isCounted ? `, ${both(requests)} requests` : ''}`,
      ...(isCounted && { target: 'at most 11 times the requests', met: requests[1] <= 11 * requests[0] }),
      figures: { ms, requests },
    };
  }
}
