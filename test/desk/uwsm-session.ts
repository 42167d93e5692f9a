// Debian's uwsm and headless sway, on a desk whose person is not root: sway does not run as root.
import { execFileSync } from 'node:child_process';
import { copyFileSync, cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed, onTestFinished } from 'vitest';
import { packageRoot } from '../../src/self.ts';
import { Desk, openDesk } from '../support/desk.ts';

const nobody = 65534;

/** For a test run by root: the manager and every command belong to `nobody`. */
class NobodysDesk extends Desk {
  handOver() {
    execFileSync('chown', ['-hR', `${nobody}:${nobody}`, this.root]);
  }

  write(path, text, mode) {
    const file = super.write(path, text, mode);
    execFileSync('chown', ['-hR', `${nobody}:${nobody}`, join(this.root, 'home', path.split('/')[0])]);
    return file;
  }

  run(file, args, options) {
    return super.run(file, args, { ...options, uid: nobody, gid: nobody });
  }

  lull(...args) {
    return this.run(join(this.home, '.local/bin/lull'), args);
  }

  /** Boots the manager in a cgroup that root's throwaway manager delegates, as user@.service does. */
  async bootUnder(host) {
    mkdirSync(this.env.XDG_RUNTIME_DIR, { mode: 0o700 });
    copyFileSync(process.execPath, this.write('.local/bin/node', '', 0o755));
    this.env.PATH = `${this.home}/.local/bin:/usr/bin:/bin`;
    this.handOver();
    const line = `chown -R ${nobody} "/sys/fs/cgroup$(sed -n s/^0:://p /proc/self/cgroup)"
      exec setpriv --reuid ${nobody} --regid ${nobody} --clear-groups env -i "$@" /lib/systemd/systemd --user`;
    const variables = Object.entries(this.env).map((entry) => entry.join('='));
    const script = host.write('boot', `#!/bin/sh\n${line}\n`, 0o755);
    await host.run('systemd-run', ['--user', '--property=Delegate=yes', script, ...variables], { reject: true });
    await expect.poll(async () => (await this.systemctl('is-active', 'default.target')).stdout).toBe('active');
  }
}

async function openUnprivilegedDesk() {
  if (process.getuid() !== 0) return openDesk();
  const desk = new NobodysDesk();
  onTestFinished(() => desk.remove());
  await desk.bootUnder(await openDesk());
  return desk;
}

/** Copies the unpacked package into the home, and changes nothing in it but its own paths. */
function placeUwsm(desk) {
  const usr = join(desk.home, 'uwsm');
  cpSync(join(packageRoot, '.tools/uwsm/usr'), usr, { recursive: true });
  const moved = (name) => readFileSync(join(usr, name), 'utf8').replace(/\/usr(?=\/(bin|share|libexec)\/uwsm)/g, usr);
  for (const name of ['bin/uwsm', 'share/uwsm/modules/uwsm/params.py']) writeFileSync(join(usr, name), moved(name));
  for (const name of readdirSync(join(usr, 'lib/systemd/user')))
    desk.write(`.local/share/systemd/user/${name}`, moved(`lib/systemd/user/${name}`));
  desk.write('.local/share/uwsm/plugins/sway.sh', moved('share/uwsm/plugins/sway.sh'));
  // "uwsm start" logs through this, and a throwaway manager has no journal.
  desk.write('uwsm/bin/systemd-cat', '#!/bin/sh\nshift 3\nexec "$@"\n', 0o755);
  desk.write('.config/sway/config', 'xwayland disable\nswaybg_command -\nexec uwsm finalize\n');
  return join(usr, 'bin');
}

export async function openUwsmDesk() {
  const desk = await openUnprivilegedDesk();
  const bin = placeUwsm(desk);
  await desk.systemctl('daemon-reload');
  const login = {
    PATH: `${bin}:${desk.home}/.local/bin:${desk.env.PATH}`,
    DBUS_SESSION_BUS_ADDRESS: `unix:path=${desk.env.XDG_RUNTIME_DIR}/bus`,
    ...{ XDG_SEAT: 'seat0', XDG_SESSION_ID: '1', XDG_VTNR: '1' },
    ...{ WLR_BACKENDS: 'headless', WLR_RENDERER: 'pixman', WLR_LIBINPUT_NO_DEVICES: '1' },
  };
  const state = async (unit) => (await desk.systemctl('is-active', unit)).stdout;
  const hasJobs = async () => (await desk.systemctl('list-jobs', '--no-legend')).stdout !== '';
  let running = Promise.resolve({ all: '' });
  onTestFailed(async () => console.error((await running).all));

  const session = {
    /** `profile` is what the login shell exports. */
    async logIn(profile = {}) {
      running = desk.run('uwsm', ['start', '-g', '-1', 'sway'], { env: { ...login, ...profile }, all: true });
      await expect.poll(() => state('graphical-session.target')).toBe('active');
    },
    async logOut() {
      await desk.run('uwsm', ['stop'], { env: login, reject: true });
      await running;
      await expect
        .poll(async () => (await state('wayland-wm-env@sway.service')) + (await hasJobs()))
        .toBe('inactivefalse');
    },
    /** Has the compositor run a shell line, as a key binding or a menu does. */
    async exec(line) {
      const [, socket] = /^SWAYSOCK=(.*)$/m.exec((await desk.systemctl('show-environment')).stdout);
      await desk.run('swaymsg', ['-s', socket, 'exec', line], { reject: true });
    },
  };
  return { desk, session };
}
