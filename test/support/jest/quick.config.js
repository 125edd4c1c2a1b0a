const base = require('../../../jest.config.js');
const slowSuites = require('./slow-suites.js');

module.exports = {
  ...base,
  globalSetup: require.resolve('./setup.ts'),
  testPathIgnorePatterns: slowSuites,
};
