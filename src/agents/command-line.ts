import { shellWord } from '../base/text.ts';
import type { Role } from '../config/config.ts';

/** Runs the role's CLI with lull's `options`, then the role's model and `args`, then `last`. */
export function commandLine(role: Role, options: string[], last: string[] = []): string[] {
  const model = role.model ? ['--model', role.model] : [];
  const own = [role.command ?? role.adapter, ...[...options, ...model].map(shellWord), role.args];
  return ['/bin/sh', '-c', [...own, ...last.map(shellWord)].filter(Boolean).join(' ')];
}
