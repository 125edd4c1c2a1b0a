import { connect } from 'daywheel/client';
import { DateTime } from 'luxon';
import pMap from 'p-map';
import { FIRST_PERIOD } from '../billing/terms.ts';
import { DEMO_ACCOUNTS } from './accounts.ts';
import { DECLINED_ACCOUNT } from './payment-server.ts';
import type { Demo } from './services.ts';
import { demoShops } from './shops.ts';

// These reach the jobs as a web app does, through daywheel/client.

const BILLING_JOBS = ['bill-usage', 'write-statements'];

/** The jobs' `firstPeriod` is earlier than their ledgers, so they would halt until someone says that nothing has billed that time. */
export function approveFirstBills({ cwd: local }: Demo): Promise<string[]> {
  return Promise.all(
    BILLING_JOBS.map(async (name) => {
      const { billsFrom } = await connect(name, { local }).resume({ billFrom: FIRST_PERIOD });
      return `  daywheel resume ${name} --bill-from ${billsFrom}`;
    }),
  );
}

/** Runs what the accounts with a working card owe, and says what they have paid. */
export function billAccounts({ cwd: local }: Demo): Promise<string[]> {
  const jobs = BILLING_JOBS.map((name) => connect(name, { local }));
  const paying = DEMO_ACCOUNTS.filter(({ id }) => id !== DECLINED_ACCOUNT);
  const bill = async (id: string): Promise<string[]> => {
    const lines = jobs.map(async (job, index) => {
      const { state, error } = await job.runStore(id);
      if (state !== 'green') throw new Error(`${id} could not be billed: ${error?.message}`);
      const { runs } = await job.history(id);
      return runs.reverse().map(({ period, result }) => {
        const dollars = ((result as { cents: number }).cents / 100).toFixed(2);
        return `  ${id.padEnd(15)} ${index === 0 ? 'charge   ' : 'statement'} ${period.padEnd(15)} $${dollars}`;
      });
    });
    return (await Promise.all(lines)).flat();
  };
  // Accounts that ran side by side would each start Lambdas of their own, which takes longer than billing them.
  return pMap(paying, ({ id }) => bill(id), { concurrency: 1 }).then((lines) => lines.flat());
}

/** Gives the console an account that is stuck, and one morning's digests that came too late. */
export async function leaveTroubles({ cwd: local }: Demo): Promise<void> {
  // A store that is named is refused once it is too late, so only a whole slot can leave runs that expired.
  const zone = demoShops(1, Date.now())[0]?.ianaTimezone ?? 'UTC';
  const morning = DateTime.now().setZone(zone).minus({ days: 2 }).set({ hour: 8, minute: 0 }).toJSDate();
  await Promise.all([
    connect('bill-usage', { local }).runStore(DECLINED_ACCOUNT),
    connect('send-digest', { local }).backfill({ from: morning, to: morning }),
  ]);
}
