import { memoryServices } from '../tasks/services.ts';

test("a query gives each of a partition's items once, in order", async () => {
  const { table } = memoryServices().services;
  const items = [
    { pk: 'a', sk: '1' },
    { pk: 'a', sk: '2' },
    { pk: 'b', sk: '1' },
  ];
  for (const item of items.toReversed()) await table.put(item);
  expect(await table.partition('a')).toMatchObject(items.slice(0, 2));
});
