const path = require('node:path');
const slowSuites = require('./slow-suites.js');

const paths = slowSuites.map((file) => path.resolve(__dirname, '../../..', file));

/** In a new clone Jest starts with the largest files, so a small, slow one would run last, with the other cores idle. */
module.exports = class SlowestFirst {
  sort(suites) {
    return suites.toSorted((a, b) => paths.indexOf(a.path) - paths.indexOf(b.path));
  }

  cacheResults() {}
};
