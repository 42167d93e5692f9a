// lull, pm2 and supervisord, each set up to keep the same five stand-in services. The peers' daemons are warm.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { serviceNames } from '../src/config/config.ts';
import { packageRoot } from '../src/self.ts';
import { time } from './measure.ts';

export const standInConfig = `[idle]\ngrace = 1h\n${serviceNames.map((name) => `[service.${name}]\ncommand = exec sleep infinity\nprobe = none\n`).join('')}`;

export function lull(machine) {
  return {
    name: 'lull',
    start: ['lull', 'start'],
    status: ['lull', 'status', '--json'],
    stop: ['lull', 'stop'],
    pids: () =>
      machine
        .factoryProcesses()
        .filter(({ command }) => !command.startsWith('sleep'))
        .map(({ pid }) => pid),
    end: () => machine.run('lull', ['stop', '--force']),
  };
}

export function pm2(machine) {
  const command = join(packageRoot, '.tools/pm2/node_modules/.bin/pm2');
  // Without these, pm2 contacts its makers.
  Object.assign(machine.env, { PM2_DISCRETE_MODE: '1', PM2_DISABLE_VERSION_CHECK: '1' });
  const apps = serviceNames.map((name) => ({ name, script: '/bin/sleep', args: 'infinity', interpreter: 'none' }));
  time(machine, [command, 'start', machine.write('apps.json', JSON.stringify({ apps }))]);
  time(machine, [command, 'stop', 'all']);
  return {
    name: 'pm2',
    start: [command, 'start', 'all'],
    status: [command, 'jlist'],
    stop: [command, 'stop', 'all'],
    pids: () => [Number(machine.read('.pm2/pm2.pid'))],
    end: () => machine.run(command, ['kill']),
  };
}

export async function supervisord(machine) {
  const { home } = machine;
  const programs = serviceNames.map(
    (name) => `[program:${name}]\ncommand = sleep infinity\nautostart = false\nstartsecs = 0\n`,
  );
  const file = machine.write(
    'supervisord.conf',
    `[supervisord]\nlogfile = ${home}/supervisord.log\npidfile = ${home}/supervisord.pid\nchildlogdir = ${home}
[unix_http_server]\nfile = ${home}/supervisord.sock\n[supervisorctl]\nserverurl = unix://${home}/supervisord.sock
[rpcinterface:supervisor]\nsupervisor.rpcinterface_factory = supervisor.rpcinterface:make_main_rpcinterface\n${programs.join('')}`,
  );
  time(machine, ['supervisord', '-c', file]);
  while (!machine.read('supervisord.pid')) await sleep(50);
  const control = ['supervisorctl', '-c', file];
  return {
    name: 'supervisord',
    start: [...control, 'start', 'all'],
    status: [...control, 'status'],
    stop: [...control, 'stop', 'all'],
    pids: () => [Number(machine.read('supervisord.pid'))],
    end: () => machine.run('supervisorctl', ['-c', file, 'shutdown']),
  };
}

/** The least that any resident Node process costs. */
export function bareNode(machine) {
  const script = machine.write('idle.cjs', 'setTimeout(() => {}, 1e9);');
  const stop = ['systemctl', '--user', 'stop', 'lull-floor.service'];
  return { ...lull(machine), start: ['systemd-run', '--user', '--unit=lull-floor', process.execPath, script], stop };
}
