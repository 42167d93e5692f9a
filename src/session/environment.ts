import { dirname } from 'node:path';
import type { Context } from '../context.ts';
import { readInstallRecord } from '../install/record.ts';
import { selfCommand } from '../self.ts';

/** All that turns and gates take from the start's environment. A stray API key would bill the wrong account. */
const inherited = /^(USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_[A-Z]+|TZ|XDG_(DATA|CACHE)_HOME)$/;

/** The base environment of the turns and gates of a session that this caller opens. */
export function sessionEnvironment({ env, paths }: Context): Record<string, string> {
  const searched = [env.PATH, readInstallRecord(paths)?.path, dirname(selfCommand[0]), '/usr/bin:/bin'];
  const folders = [paths.bin, ...searched.join(':').split(':')].filter((folder) => folder.startsWith('/'));
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name, value]) => value && inherited.test(name))),
    HOME: paths.home,
    PATH: [...new Set(folders)].join(':'),
    XDG_CONFIG_HOME: paths.configHome,
    XDG_STATE_HOME: paths.stateHome,
    XDG_RUNTIME_DIR: paths.runtimeHome,
  };
}
