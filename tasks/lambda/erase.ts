import { eraseStore, type EraseEvent } from '../operations/erase-store.ts';
import { connect } from './connect.ts';
import { guard, type Handler } from './guard.ts';
import { JobLoader } from './job-loader.ts';

const services = connect();
const loader = new JobLoader(services);

/** The select function can erase too. This one can do nothing else, so an app may be allowed to invoke it. */
export const handler: Handler<EraseEvent> = guard(services.logger, (event) =>
  loader.use((job) => eraseStore(services, job, event)),
);
