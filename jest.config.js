const { availableParallelism } = require('node:os');

/** @type {import('jest').Config} */
module.exports = {
  rootDir: __dirname,
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  transform: {
    '\\.ts$|/p-map/index\\.js$': [
      '@swc/jest',
      { jsc: { target: 'es2023', parser: { syntax: 'typescript' } } },
    ],
  },
  // p-map comes only as an ES module.
  transformIgnorePatterns: ['/node_modules/(?!p-map/)'],
  moduleNameMapper: {
    '^daywheel$': '<rootDir>/workflows/index.ts',
    '^daywheel/client$': '<rootDir>/client/index.ts',
    '^daywheel/console$': '<rootDir>/ops/console/index.ts',
    '^daywheel/cdk$': '<rootDir>/infra/index.ts',
    '^daywheel/testing$': '<rootDir>/testing/index.ts',
  },
  globalSetup: '<rootDir>/test/support/offline.ts',
  testTimeout: 120_000,
  // Many tests start processes of their own. On two cores Jest's default would be one worker.
  maxWorkers: Math.max(2, Math.floor(availableParallelism() / 2)),
  // Reading a global is slow in Jest's sandbox, and the simulation reads these all the time.
  sandboxInjectedGlobals: ['Array', 'JSON', 'Math', 'Number', 'Object', 'String'],
};
