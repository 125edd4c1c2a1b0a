import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import type { Metafile, Plugin } from 'esbuild';
import { packageAt } from '../../tasks/for-infra.ts';
import { readManifest } from './paths.ts';

/**
 * OpenTelemetry patches these drivers as Node's `require` loads them, which never happens to a bundled module.
 * Each is CommonJS, and loads nothing that it does not declare, so it can ship whole without being asked for.
 */
export const TRACED_DRIVERS: readonly string[] = ['pg', 'mysql', 'mysql2', 'ioredis', 'redis'];

/** Up to this version Sentry holds OpenTelemetry's instrumentations, at times as copies of its own. */
const LAST_SENTRY_ON_OPENTELEMETRY = 10;

const SENTRY_PLUGIN = './orchestrion/esbuild';

/** The source folders, by name, of the bundled drivers for which the job has OpenTelemetry's instrumentation. */
export function driversToShip(metafile: Metafile, shipped: ReadonlyMap<string, string>): Map<string, string> {
  const bundled = bundledPackages(metafile);
  const all = new Map([...bundled, ...shipped]);
  const sentry = all.get('@sentry/node');
  const isInstrumented = (name: string): boolean =>
    all.has(`@opentelemetry/instrumentation-${name}`) || (sentry !== undefined && usesOpenTelemetry(sentry));
  return new Map(
    [...bundled].filter(
      ([name]) => TRACED_DRIVERS.includes(name) && !shipped.has(name) && isInstrumented(name),
    ),
  );
}

/** A later Sentry traces a bundled library only if its own plugin has rewritten that library. */
export function sentryPlugins(metafile: Metafile): Plugin[] {
  const folder = bundledPackages(metafile).get('@sentry/server-utils');
  if (!folder || usesOpenTelemetry(folder) || !readManifest(folder).exports?.[SENTRY_PLUGIN]) return [];
  const load = createRequire(join(folder, 'package.json'));
  const { sentryOrchestrionPlugin } = load(`@sentry/server-utils${SENTRY_PLUGIN.slice(1)}`) as {
    sentryOrchestrionPlugin: () => Plugin;
  };
  return [sentryOrchestrionPlugin()];
}

function usesOpenTelemetry(sentryFolder: string): boolean {
  return Number.parseInt(readManifest(sentryFolder).version ?? '', 10) <= LAST_SENTRY_ON_OPENTELEMETRY;
}

/** The folder of each package that has code in the job's bundle, by name. */
function bundledPackages({ outputs }: Metafile): Map<string, string> {
  const places = Object.entries(outputs['job.mjs']!.inputs).flatMap(([file, { bytesInOutput }]) =>
    bytesInOutput > 0 ? (packageAt(file) ?? []) : [],
  );
  return new Map(places.map(({ name, folder }) => [name, resolve(folder)]));
}
