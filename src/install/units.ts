import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { failed } from '../base/errors.ts';
import type { Paths } from '../base/paths.ts';
import { shellWord } from '../base/text.ts';
import { packageRoot, selfCommand } from '../self.ts';
import { execArguments, unitWord } from '../systemd/escape.ts';
import type { ManagedFile } from './managed-files.ts';

/** The units of `units/`, bound to this Node, this lull and the caller's XDG folders. */
export function unitFiles(paths: Paths, folder: string): ManagedFile[] {
  const [node] = selfCommand;
  if (node.includes('=')) throw failed(`A unit cannot run ${node}, as its path holds "=". Use a Node at another path.`);
  const variables = [`XDG_CONFIG_HOME=${paths.configHome}`, `XDG_STATE_HOME=${paths.stateHome}`];
  const settings = `[Service]\nEnvironment=${variables.map(unitWord).join(' ')}\nUnsetEnvironment=NODE_OPTIONS\n`;
  const templates = join(packageRoot, 'units');
  return readdirSync(templates).map((name) => ({
    path: join(folder, name),
    text: readFileSync(join(templates, name), 'utf8')
      .replaceAll('/usr/bin/env lull', () => `/usr/bin/env ${execArguments(selfCommand)}`)
      .replace('[Service]\n', () => settings),
  }));
}

/** The `lull` that turns and gates find on their `PATH`. */
export function shimFile(paths: Paths): ManagedFile {
  const text = `#!/bin/sh\nexec ${selfCommand.map(shellWord).join(' ')} "$@"\n`;
  return { path: join(paths.bin, 'lull'), text, mode: 0o700 };
}
