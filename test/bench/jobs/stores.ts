import { readFileSync } from 'node:fs';

/** The IDs or entries that the benchmark wrote for this run. */
export function stores<Store = string>(): Store[] {
  return JSON.parse(readFileSync(process.env.BENCH_STORES!, 'utf8'));
}
