import { run, type RunFunctionEvent } from '../dispatch/run.ts';
import { wentWrong, type Turn } from '../requests/turn.ts';
import type { RunServices } from '../run/task.ts';
import { StrayErrors } from '../run/stray-errors.ts';
import { connect } from './connect.ts';
import { guard, type Handler } from './guard.ts';
import { JobLoader } from './job-loader.ts';

const services: RunServices = { ...connect(), strays: new StrayErrors(true) };
const loader = new JobLoader(services);

export const handler: Handler<RunFunctionEvent> = guard(
  services.logger,
  (event, context) =>
    loader.use(
      (job) => run(services, job, event, context),
      (result) => ('outcome' in result ? wentWrong(result as Turn) : 'waiting' in result),
    ),
  services.strays,
);
