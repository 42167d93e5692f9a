import { join } from 'node:path';
import type { Paths } from '../base/paths.ts';

/** Exists while eSPS is off. It is a file so that the unit of a replaced eSPS can test it too. */
export function espsOffPath(paths: Paths): string {
  return join(paths.state, 'esps-off');
}
