import { refuse } from './prisma-errors.ts';
import type { ModelStoresOptions, PrismaModel, Relations } from './prisma-model-options.ts';
import { modelStores } from './prisma-model.ts';
import { tableStores, type PrismaStoresOptions } from './prisma-table.ts';
import type { RawQueryClient } from './prisma-client.ts';
import type { StoreSource } from './store-source.ts';

/** The typed form: reads the stores from a Prisma model, on any database, as in `prismaStores(prisma.shop, { where })`. */
export function prismaStores<Model extends PrismaModel, const Include extends Relations<Model> = {}>(
  model: Model,
  options?: ModelStoresOptions<Model, Include>,
): StoreSource;
/** The SQL form: selects each slot's stores inside PostgreSQL, so that only those leave the database. */
export function prismaStores(client: RawQueryClient, options: PrismaStoresOptions): StoreSource;
export function prismaStores(source: PrismaModel | RawQueryClient, options: object = {}): StoreSource {
  // A deep mock has every method, so the options decide which form it is.
  const isTable =
    hasMethod(source, '$queryRawUnsafe') && ('table' in options || !hasMethod(source, 'findMany'));
  if (isTable) return tableStores(source as RawQueryClient, options as PrismaStoresOptions);
  if (hasMethod(source, 'findMany')) {
    if ('table' in options) {
      refuse('with table, the first argument must be the Prisma client itself, and not a model.');
    }
    return modelStores(source as PrismaModel, options);
  }
  // A test's mock often has only the models that `run` uses. Its job must load, so this fails only when it is asked.
  return {
    readsPeriod: false,

    query: async () =>
      refuse(
        'the first argument must be a model, as in prismaStores(prisma.shop), or the Prisma client itself, ' +
          'as in prismaStores(prisma, { table }). If the model is new, run prisma generate. ' +
          'If the client is a mock, give the model a findMany.',
      ),
  };
}

function hasMethod(value: object | undefined, name: string): boolean {
  return Boolean(value) && typeof Reflect.get(Object(value), name) === 'function';
}
