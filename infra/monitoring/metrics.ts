import { Metric, type MetricOptions } from 'aws-cdk-lib/aws-cloudwatch';
import { METRICS_NAMESPACE, type MetricName } from '../../tasks/for-infra.ts';

/** One of the metrics that the control function publishes. */
export function jobMetric(jobName: string, metricName: MetricName, options?: MetricOptions): Metric {
  return new Metric({
    namespace: METRICS_NAMESPACE,
    metricName,
    dimensionsMap: { service: jobName },
    statistic: metricName.startsWith('Slot') ? 'Maximum' : 'Sum',
    ...options,
  });
}
