import type { Files } from '../tasks/for-testing.ts';

/** A bucket that lasts as long as the test. */
export function memoryFiles(objects: Map<string, Buffer> = new Map()): Files {
  return {
    async get(key: string): Promise<Buffer> {
      const body = objects.get(key);
      if (!body) throw Object.assign(new Error(`There is no object ${key}.`), { name: 'NoSuchKey' });
      return body;
    },
    async put(key: string, body: Buffer): Promise<void> {
      objects.set(key, body);
    },
    list: async (prefix) => [...objects.keys()].filter((key) => key.startsWith(prefix)),
    delete: async (key) => void objects.delete(key),
    url: (key) => `s3://memory/${key}`,
  };
}
