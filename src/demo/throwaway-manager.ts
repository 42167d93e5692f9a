import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { failed } from '../base/errors.ts';
import { readText } from '../base/files.ts';
import { type Environment, resolvePaths } from '../base/paths.ts';
import { now, sleep } from '../base/time.ts';
import { packageRoot } from '../self.ts';
import { Manager } from '../systemd/manager.ts';

export interface ThrowawayManager {
  /** Kills the manager and all that it runs, as a power cut would, and removes its cgroup. */
  end(): Promise<void>;
}

export interface ThrowawayPlace {
  home: string;
  runtimeHome: string;
  /** Gets the output of the manager and of its units, as there may be no journal. */
  log: string;
  /** A folder to remove at the end, even if this process is killed. */
  remove?: string;
}

const systemdPaths = ['/usr/lib/systemd/systemd', '/lib/systemd/systemd'];
const bootTimeoutMs = 30_000;

function findSystemd(): string {
  const systemd = systemdPaths.find(existsSync);
  if (!systemd) throw failed('systemd is not installed. On Debian: sudo apt-get install systemd dbus-user-session');
  if (!systemdPaths.some((path) => existsSync(join(path, '../user/dbus.socket')))) {
    throw failed('There is no D-Bus for user sessions. On Debian: sudo apt-get install dbus-user-session');
  }
  return systemd;
}

/** Where the new manager gets its cgroup: from the caller's own manager, or, for root, straight from the kernel. */
function placement(env: Environment, name: string): [mode: 'nested' | 'cgroup', place: string] {
  if (existsSync(join(resolvePaths(env).runtimeHome, 'systemd/private'))) return ['nested', name];
  if (process.getuid?.() !== 0) {
    throw failed(
      'A throwaway systemd manager needs a login session or root, and this is neither. ' +
        'Run "sudo loginctl enable-linger $USER" and try again.',
    );
  }
  const mount = /^\S+ (\S+) cgroup2 rw/m.exec(readFileSync('/proc/self/mounts', 'utf8'))?.[1];
  if (!mount) throw failed('There is no writable cgroup2 mount. In a container, run with --privileged.');
  return ['cgroup', join(mount, /^0::(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))?.[1] ?? '', name)];
}

/** Boots a real `systemd --user` that shares nothing with the caller's own. It ends when this process does. */
export async function bootManager(place: ThrowawayPlace, env: Environment = process.env): Promise<ThrowawayManager> {
  const { home, runtimeHome, log, remove = '' } = place;
  const args = [...placement(env, `throwaway-${crypto.randomUUID()}`), findSystemd(), home, runtimeHome, log, remove];
  for (const folder of [home, runtimeHome]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const earlier = readText(log)?.length ?? 0;
  const output = (): string => readText(log)?.slice(earlier) ?? '';
  const keeper = execa('/bin/sh', [join(packageRoot, 'scripts/throwaway-manager.sh'), ...args], {
    env: { PATH: `${env.PATH}:/usr/sbin:/sbin`, XDG_RUNTIME_DIR: resolvePaths(env).runtimeHome },
    extendEnv: false,
    stdout: 'ignore',
    // Out of reach of Ctrl-C, so that it is there to clean up.
    detached: true,
    reject: false,
  });
  const end = async (): Promise<void> => {
    keeper.stdin.end();
    await keeper;
  };

  const manager = new Manager(runtimeHome);
  try {
    for (const startedMs = now().monotonicMs; now().monotonicMs - startedMs < bootTimeoutMs; await sleep(20)) {
      const units = await manager.units('default.target').catch(() => undefined);
      if (units?.get('default.target')?.active === 'active') return { end };
      if (output().includes('throwaway manager exited')) break;
    }
  } finally {
    await manager.link.close();
  }
  const said = output();
  await end();
  throw failed(`The throwaway systemd manager did not start: ${said}${(await keeper).stderr}`);
}
