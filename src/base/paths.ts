import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';

export type Environment = Record<string, string | undefined>;

export interface Paths {
  home: string;
  configHome: string;
  stateHome: string;
  dataHome: string;
  runtimeHome: string;
  /** lull.ini */
  config: string;
  /** Durable files. */
  state: string;
  /** Files that must not outlive the login, such as a turn's credentials. */
  runtime: string;
  /** The SQLite catalog and its bell: all the state that `lull report` writes to. */
  catalog: string;
  /** Holds a `lull` for the `PATH` of turns and gates. */
  bin: string;
  logs: string;
}

/** A path as a person types it, where `~` and `$HOME` stand for the home folder. */
export function expandHome(path: string, home: string): string {
  return path.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => home);
}

export function resolvePaths(env: Environment): Paths {
  const home = env.HOME || homedir();
  const xdg = (name: string, standard: string): string => {
    const value = env[name];
    return value && isAbsolute(value) ? value : standard;
  };
  const configHome = xdg('XDG_CONFIG_HOME', join(home, '.config'));
  const stateHome = xdg('XDG_STATE_HOME', join(home, '.local/state'));
  const runtimeHome = xdg('XDG_RUNTIME_DIR', `/run/user/${process.getuid?.()}`);
  const state = join(stateHome, 'lull');
  return {
    home,
    configHome,
    stateHome,
    dataHome: xdg('XDG_DATA_HOME', join(home, '.local/share')),
    runtimeHome,
    config: join(configHome, 'lull/lull.ini'),
    state,
    runtime: join(runtimeHome, 'lull'),
    catalog: join(state, 'catalog'),
    bin: join(state, 'bin'),
    logs: join(state, 'logs'),
  };
}
