import { packageNameOf } from '../../tasks/for-infra.ts';
import { refuse } from '../checks.ts';
import type { BundlingProps } from '../props.ts';

/** Checks the lists in `bundling`. esbuild checks its own options. */
export function checkBundling({ nodeModules = [], files = [], external = [] }: BundlingProps = {}): void {
  for (const [prop, list] of Object.entries({ nodeModules, files, external })) {
    if (!Array.isArray(list) || !list.every((item) => typeof item === 'string' && item !== '')) {
      refuse(`bundling.${prop}`, list, 'Give an array of names.');
    }
  }
  for (const name of nodeModules) {
    const no = (remedy: string): never => refuse('A name in bundling.nodeModules', name, remedy);
    if (!/^(?:@[\w.-]+\/)?\w[\w.-]*$/.test(name)) no("Give a package's name alone, such as 'sharp'.");
    if (['daywheel', 'aws-cdk-lib'].includes(name)) no('That package cannot ship with a job, so remove it.');
    if (external.some((other) => packageNameOf(other) === name)) {
      no('It is also in bundling.external, so remove one.');
    }
  }
}
