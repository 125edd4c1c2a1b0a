import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import { readDeployment } from '../shared/environment.ts';
import { connectExecutions } from '../shared/executions.ts';
import { METRICS_NAMESPACE, type ControlServices } from '../shared/services.ts';
import { connectQueue } from './connect-queue.ts';
import { configure, connect } from './connect.ts';

/** The services of the control function and the relay. */
export function connectControl(): ControlServices {
  const base = connect();
  const metrics = new Metrics({ namespace: METRICS_NAMESPACE, serviceName: base.settings.jobName });
  return {
    ...base,
    queue: connectQueue(),
    ...connectExecutions(configure(10_000)),
    followers: readDeployment(process.env).followers,
    publish(values): void {
      for (const [name, value] of Object.entries(values)) {
        metrics.addMetric(name, name === 'SlotDuration' ? MetricUnit.Seconds : MetricUnit.Count, value);
      }
      metrics.publishStoredMetrics();
    },
  };
}
