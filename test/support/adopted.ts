// A factory whose five services are shell lines, as when an existing one is adopted.
import { readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { serviceNames } from '../../src/config/config.ts';
import { openDesk } from './desk.ts';

/** Logs its start and each SIGTERM to ~/events, and exits at the first. */
export function politeService(name, onTerm = 'exit 0') {
  return `trap 'echo "term ${name}" >>"$HOME/events"; ${onTerm}' TERM; echo "start ${name}" >>"$HOME/events"; while :; do sleep 1000 & wait; done`;
}

export function adoptedConfig({ grace = '1h', services = {}, extra = '' } = {}) {
  const sections = serviceNames.map(
    (name) => `[service.${name}]\ncommand = ${services[name] ?? politeService(name)}\nprobe = none`,
  );
  return `[idle]\ngrace = ${grace}\npoll = 200ms\n${sections.join('\n')}\n${extra}`;
}

export function eventsOf(desk, kind) {
  return (desk.read('events') ?? '')
    .split('\n')
    .filter((line) => line.startsWith(`${kind} `))
    .map((line) => line.slice(kind.length + 1));
}

/** Started, and with each polite service's trap in place. */
export async function startAdopted(options = {}) {
  const desk = await openDesk({ config: adoptedConfig(options) });
  await desk.json('start');
  const polite = serviceNames.filter((name) => (options.services?.[name] ?? '/events').includes('/events'));
  await expect.poll(() => eventsOf(desk, 'start')).toEqual(expect.arrayContaining(polite));
  return desk;
}

export async function pidOf(desk, unit) {
  await expect.poll(() => desk.context.manager.unitProperty(unit, 'Service', 'MainPID')).toBeGreaterThan(0);
  return desk.context.manager.unitProperty(unit, 'Service', 'MainPID');
}

/** Waits for the stop by systemd's word alone, so that no lull command can be what finishes it. */
export async function untilUnitsGone(desk) {
  const list = async () =>
    (await desk.systemctl('list-units', '--plain', '--no-legend', '--state=active,activating,deactivating', 'lull*'))
      .stdout;
  await expect.poll(list).toBe('');
}

/** The audit's receipts, read straight from the catalog. */
export async function storedReceipts(desk) {
  const catalog = await desk.context.catalog({ url: undefined });
  const rows = await catalog.read((tx) => tx.selectFrom('audit').selectAll().where('kind', '=', 'stop').execute());
  return rows.map(({ body }) => JSON.parse(body));
}

/** The process id of this desk's own manager. */
export function managerPid(desk) {
  return Number(
    readdirSync('/proc').find((pid) => {
      try {
        const read = (name) => readFileSync(`/proc/${pid}/${name}`, 'utf8');
        return (
          /^\S*\/systemd\0--(user|system|deserialize)/.test(read('cmdline')) &&
          read('environ').includes(`${desk.root}/`)
        );
      } catch {
        return false;
      }
    }),
  );
}

/** Kills the manager alone, and runs a new one in its cgroup, among the processes that it left. */
export async function replaceManager(desk) {
  const pid = managerPid(desk);
  const [bus, service] = await Promise.all(['dbus.service', 'lull-broker.service'].map((unit) => pidOf(desk, unit)));
  const cgroup = /^0::(.*)$/m.exec(readFileSync(`/proc/${pid}/cgroup`, 'utf8'))[1];
  const mount = /^\S+ (\S+) cgroup2 /m.exec(readFileSync('/proc/self/mounts', 'utf8'))[1];
  const systemd = readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0')[0];
  for (const each of [pid, bus]) process.kill(each, 'SIGKILL');
  rmSync(join(desk.paths.runtimeHome, 'bus'));
  const hasNamespaces = readlinkSync(`/proc/${service}/ns/cgroup`) !== readlinkSync('/proc/self/ns/cgroup');
  const enter = hasNamespaces ? ['nsenter', '--target', String(service), '--mount', '--cgroup'] : [];
  const script = 'echo $$ >"$0/cgroup.procs"; exec "$@"';
  desk.run('sh', ['-c', script, join(mount, cgroup), ...enter, systemd, '--user'], { stdio: 'ignore' });
  await expect.poll(async () => (await desk.systemctl('is-active', 'default.target')).stdout).toBe('active');
}
