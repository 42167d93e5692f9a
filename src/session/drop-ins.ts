import { rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makePrivateDir, readText } from '../base/files.ts';
import type { Paths } from '../base/paths.ts';
import { type Config, type ServiceName, serviceNames } from '../config/config.ts';
import type { Context } from '../context.ts';
import { espsOffPath } from '../esps/flag.ts';
import { serviceLogPath } from '../service/log.ts';
import { execArguments, unitWord } from '../systemd/escape.ts';
import { serviceUnit } from '../systemd/names.ts';

/** As in `units/`. */
const unitTimeoutMs = 10_000;

function dropIn(name: ServiceName, config: Config, paths: Paths, searchPath: string): string {
  const timeout = config.stop.timeoutMs === unitTimeoutMs ? [] : [`TimeoutStopSec=${config.stop.timeoutMs}ms`];
  const replacement = config.services.get(name);
  if (!replacement) return timeout.map((setting) => `[Service]\n${setting}\n`).join('');
  const literal = (path: string): string => path.replaceAll('%', '%%');
  return [
    ...(name === 'esps' ? ['[Unit]', `ConditionPathExists=!${literal(espsOffPath(paths))}`] : []),
    '[Service]',
    'Type=exec',
    'NotifyAccess=none',
    'UnsetEnvironment=',
    `Environment=${unitWord(`PATH=${searchPath}`)}`,
    `StandardOutput=append:${literal(serviceLogPath(paths, name))}`,
    'ExecStart=',
    `ExecStart=/bin/sh -c ${execArguments([replacement.command])}`,
    ...timeout,
    '',
  ].join('\n');
}

/** Puts what lull.ini says about the services into runtime drop-ins. The manager reloads only if they have changed. */
export async function applyDropIns({ paths, manager }: Context, config: Config, searchPath: string): Promise<void> {
  const texts = serviceNames.map((name) => dropIn(name, config, paths, searchPath));
  const wanted = texts.some(Boolean) ? JSON.stringify(texts) : undefined;
  const stamp = join(paths.runtime, 'drop-ins');
  if (readText(stamp) === wanted) return;
  // Matches nothing, so a start that dies before the reload is made up for by the next.
  writeFileSync(stamp, '', { mode: 0o600 });
  for (const [index, name] of serviceNames.entries()) {
    const file = join(paths.runtimeHome, 'systemd/user', `${serviceUnit(name)}.d`, '50-lull.ini.conf');
    rmSync(file, { force: true });
    if (!texts[index]) continue;
    makePrivateDir(dirname(file));
    writeFileSync(file, texts[index], { mode: 0o600 });
  }
  await manager.reload();
  if (wanted) writeFileSync(stamp, wanted);
  else rmSync(stamp);
}
