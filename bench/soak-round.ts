// One round of the soak: a start, random work and faults, and a random end.
import { setTimeout as sleep } from 'node:timers/promises';
import { takeHold } from '../src/holds/hold.ts';
import { sendMail } from '../src/mail/mail.ts';
import { fileNote } from '../src/notes/file.ts';
import { readSessionFile } from '../src/session/file.ts';
import { isDown } from '../src/systemd/manager.ts';

const services = ['esps', 'broker', 'dispatcher', 'refinery', 'seat-keeper', 'idle-watch'];
/** If the bus dies during daemon-reexec, systemd 252 itself answers no one until its own call to the bus times out. */
const patienceMs = 240_000;

const inTime = (work) => Promise.race([work, sleep(patienceMs, undefined, { ref: false })]);

async function untilUnitsGone(machine) {
  for (const began = Date.now(); Date.now() - began < patienceMs; await sleep(40)) {
    const units = await machine.context.manager.units('lull*.service', 'lull.target').catch(() => undefined);
    if (units && [...units.values()].every(isDown)) return true;
  }
  return false;
}

/** Kills the process that opens the session or writes its receipt, if one shows up soon. */
async function killSessionProcess(machine, random) {
  for (let tries = 0; tries < 30; tries++, await sleep(15)) {
    const [found] = await machine.context.manager.processes('lull-session.service');
    if (!found) continue;
    await sleep(random(120));
    return machine.context.manager.killAll('lull-session.service');
  }
}

export async function playRound(machine, random, round) {
  const { context } = machine;
  const pick = (choices) => {
    const name = Object.keys(choices)[random(Object.keys(choices).length)];
    round.story.push(name);
    return choices[name]();
  };
  const file = async () =>
    round.filed.push((await fileNote(context, { tool: 'als', kind: 'bug-report', title: 'A fault' })).id);
  const killedCaller = async (...args) => {
    const caller = machine.lull(...args);
    await Promise.race([caller, sleep(random(1000))]);
    caller.kill('SIGKILL');
    await caller;
  };
  const faults = {
    'kill a service': () => context.manager.killAll(`lull-${services[random(services.length)]}.service`),
    'kill the watch': () => context.manager.killAll('lull-idle-watch.service'),
    'kill the jobs': () => machine.systemctl('kill', '--signal=KILL', 'lull-turn-*', 'lull-gate-*'),
    'kill the session process': () => killSessionProcess(machine, random),
    'daemon-reexec': () => machine.systemctl('daemon-reexec'),
    'kill the bus': () => machine.systemctl('kill', '--signal=KILL', 'dbus.service'),
    'file a note': file,
    'send mail': () => sendMail(context, 'operator', 'Hello'),
    async hold() {
      const hold = await takeHold(context, 'soak');
      const from = Date.now();
      await sleep(random(400));
      if (hold.factoryOn) round.holds.push({ from, to: Date.now() });
      await hold.release();
    },
  };
  // A refusal is a fair answer to a fault's own request.
  const disturb = (withinMs) =>
    Promise.allSettled(Array.from({ length: random(3) }, () => sleep(random(withinMs)).then(() => pick(faults))));
  const powerCut = async (afterMs) => {
    await sleep(random(afterMs));
    round.cut = true;
    await machine.reboot();
  };

  if (random(3) === 0) await file();
  const starts = {
    'lull start': () => machine.lull('start'),
    'systemctl start': () => machine.systemctl('start', 'lull.target'),
    'start, killed': async () => {
      round.cut = true;
      await killedCaller('start');
    },
  };
  const starting = await inTime(Promise.all([pick(starts), disturb(600)]));
  if (!starting) return false;
  const [started] = starting;
  round.startError = started?.failed ? started.stderr : undefined;
  round.wasDisturbed = round.story.length > 1;

  const drain = (run) => () => {
    round.drained = true;
    return run('stop', '--drain');
  };
  const ends = {
    idle: () => {},
    'idle, raced': () => disturb(900),
    stop: () => machine.lull('stop'),
    'stop, killed': () => killedCaller('stop'),
    force: () => machine.lull('stop', '--force'),
    'force, killed': () => killedCaller('stop', '--force'),
    drain: drain((...args) => machine.lull(...args)),
    'drain, killed': drain(killedCaller),
    'systemctl stop': () => machine.systemctl('stop', 'lull.target'),
    'three stops': () =>
      Promise.all([machine.lull('stop'), machine.lull('stop', '--if-idle'), machine.systemctl('stop', 'lull.target')]),
    'power cut': () => powerCut(700),
    'power cut while stopping': () => Promise.all([killedCaller('stop'), powerCut(500)]),
  };
  await sleep(random(300));
  await inTime(Promise.all([pick(ends), disturb(400)]));
  if (!(await untilUnitsGone(machine))) return false;
  // Only a session that no manager knows of needs a command to get its receipt.
  if (round.cut && readSessionFile(context.paths)) await machine.lull('status');
  return untilUnitsGone(machine);
}
