import { select, type SelectEvent } from '../dispatch/select.ts';
import { connect } from './connect.ts';
import { guard, type Handler } from './guard.ts';
import { JobLoader } from './job-loader.ts';
import { failOnMissingCode } from './load-failures.ts';

const services = connect();
const loader = new JobLoader(services);

export const handler: Handler<SelectEvent> = guard(services.logger, (event) =>
  loader.use((job) => failOnMissingCode(() => select(services, job, event))),
);
