import goOffline from '../offline.ts';

/** For the suites that install nothing, and so use no TLS. Reading extra certificates slows every start of Node. */
export default function setUp() {
  goOffline();
  delete process.env.NODE_EXTRA_CA_CERTS;
}
