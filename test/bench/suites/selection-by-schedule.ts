import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { PrismaPg } from '@prisma/adapter-pg';
import { buildSync } from 'esbuild';
import { Prisma, PrismaClient } from '../../../example/generated/client.ts';
import { prismaStores, type StoreSource } from '../../../workflows/index.ts';
import { placingOf } from '../../../workflows/job/job.ts';
import { DAY, slotAt } from '../../../workflows/schedule/slots.ts';
import { selectStores } from '../../../workflows/sources/store-source.ts';
import { query } from '../../support/postgres.ts';
import { figure, inTurns, scratchFolder, timed, type Options, type Row } from '../harness/benchmark.ts';
import { withDatabase } from '../harness/database.ts';

/** The size from which `plan` advises the SQL form. */
const SQL_FORM_PAYS_FROM = 100_000;

const ZONES = Intl.supportedValuesOf('timeZone').slice(0, 400);
const DAILY = placingOf({}, { every: DAY, buckets: 24 });
const TABLE = { table: 'ShopifyStore', where: Prisma.sql`active` };
const LIMIT_MB = 512;

/** What time zones and the typed form cost a selection, and the memory that a slot with every store takes. */
export async function* bySchedule(sized: Options['sized']): AsyncIterable<Row> {
  const { plain, zoned } = await race(sized(1_000_000), (prisma) => ({
    plain: prismaStores(prisma, TABLE),
    zoned: prismaStores(prisma, { ...TABLE, timeZone: 'zone' }),
  }));
  yield {
    what: `Selecting a slot from ${figure(sized(1_000_000))} rows in ${ZONES.length} zones, with no index`,
    target: 'at most 3 times as long as with no zones',
    result: `${figure(zoned / plain, 1)} times (${figure(zoned)} ms against ${figure(plain)} ms)`,
    met: zoned / plain <= 3,
    figures: { plain, zoned },
  };

  const { typed, sql } = await race(sized(SQL_FORM_PAYS_FROM), (prisma) => ({
    typed: prismaStores(prisma.shopifyStore, { where: { active: true }, label: 'domain' }),
    sql: prismaStores(prisma, { ...TABLE, label: 'domain' }),
  }));
  yield {
    what: `Selecting a slot from ${figure(sized(SQL_FORM_PAYS_FROM))} rows with the typed form`,
    result: `${figure(typed / sql, 1)} times as long as the SQL form (${figure(typed)} ms against ${figure(sql)} ms)`,
    figures: { typed, sql },
  };

  yield* await withShops(sized(400_000), async (url) => peakMemory(url, sized(400_000)));
}

/** The median time that each source takes to select a slot. */
function race<Name extends string>(
  rows: number,
  sources: (prisma: PrismaClient) => Record<Name, StoreSource>,
): Promise<Record<string, number>> {
  return withShops(rows, async (url) => {
    const prisma = new PrismaClient({ adapter: new PrismaPg({ connectionString: url }) });
    // Each selection is a week after the last, so that none reuses the local midnights that another worked out.
    let time = Date.parse('2027-01-04T07:00Z');
    const select = (stores: StoreSource) => (): Promise<number> =>
      timed(async () => {
        const slot = slotAt((time += 7 * DAY), DAILY.cadence);
        const { length } = (await selectStores({ stores }, slot, DAILY)).stores;
        assert.ok(Math.abs(length - rows / 24) < rows / 120 + 30, `${length} stores`);
      });
    const contenders = Object.entries<StoreSource>(sources(prisma)).map(([name, stores]) => [
      name,
      select(stores),
    ]);
    try {
      return await inTurns(7, Object.fromEntries(contenders));
    } finally {
      await prisma.$disconnect();
    }
  });
}

/** Each form selects in a fresh process, with the heap limit that the embedded runtime gives a Lambda. */
function peakMemory(url: string, rows: number): Row[] {
  const outfile = join(scratchFolder(), 'select-once.js');
  buildSync({
    entryPoints: [join(__dirname, '../jobs/select-once.ts')],
    bundle: true,
    platform: 'node',
    outfile,
  });
  return ['typed', 'SQL'].map((form) => {
    const args = [`--max-old-space-size=${Math.floor(LIMIT_MB * 0.9)}`, outfile, form, url];
    const { length, peakRssMb } = JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }));
    assert.equal(length, rows);
    return {
      what: `Peak memory, selecting ${figure(rows)} stores with labels and lifetimes in one slot: the ${form} form`,
      target: `under ${LIMIT_MB} MB`,
      result: `${figure(peakRssMb)} MB`,
      met: peakRssMb < LIMIT_MB,
      figures: { peakRssMb },
    };
  });
}

function withShops<Result>(rows: number, use: (url: string) => Promise<Result>): Promise<Result> {
  return withDatabase(async (url) => {
    await query(
      url,
      `CREATE TABLE "ShopifyStore" AS
         SELECT md5('store ' || n)::uuid AS id, true AS active, 'shop-' || n || '.myshopify.com' AS domain,
           ($1::text[])[n % ${ZONES.length} + 1] AS zone, now() AS "installedAt"
         FROM generate_series(1, ${rows}) AS n`,
      [ZONES],
    );
    await query(url, 'ALTER TABLE "ShopifyStore" ADD PRIMARY KEY (id)');
    await query(url, 'VACUUM ANALYZE "ShopifyStore"');
    return use(url);
  });
}
