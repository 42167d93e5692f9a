import { setTimeout as sleep } from 'node:timers/promises';
import { installedMachine, printTable, summary, time } from './measure.ts';

const config =
  '[idle]\ngrace = 1h\n[budget]\nprompts = 100000\n[role.builder]\ncommand = exec "$HOME/agent"\n[tool.als]\npath = ~/als\ngate = true';

async function withFactory(agent, use) {
  const machine = await installedMachine(config);
  try {
    machine.write('agent', `#!/bin/sh\n${agent}\n`, 0o755);
    await machine.repository();
    time(machine, ['lull', 'start']);
    await use(machine);
  } finally {
    await machine.remove();
  }
}

/** The agent stamps the first and the last moment of each turn. A note gets two turns, and then waits. */
const stampingAgent = `date +%s%3N >>"$HOME/stamps"
if [ -e half ]; then lull report wait; else touch half; lull report progress; fi
exec date +%s%3N >>"$HOME/stamps"`;

export function latency(rounds) {
  return withFactory(stampingAgent, async (machine) => {
    const stampsOf = async (turns) => {
      const read = () => (machine.read('stamps') ?? '').split('\n').filter(Boolean).map(Number);
      do await sleep(700);
      while (read().length < 2 * turns);
      const stamps = read();
      machine.write('stamps', '');
      return stamps;
    };
    const samples = { 'note filed to agent started': [], 'end of a turn to the next': [], 'mail to its turn': [] };
    for (let round = -1; round < rounds; round++) {
      const note = await machine.json('tool', 'als', 'feature-request', 'A change');
      const [began, ended, next] = await stampsOf(2);
      const mail = await machine.json('mail', 'send', note.id, 'Hello');
      const [woke] = await stampsOf(1);
      const measured = [began - Date.parse(note.createdAt), next - ended, woke - Date.parse(mail.at)];
      if (round >= 0) for (const [index, list] of Object.values(samples).entries()) list.push(measured[index]);
    }
    printTable(
      ['From event to agent', 'Time'],
      Object.entries(samples).map(([name, list]) => [name, summary(list)]),
    );
  });
}
