// 32 seats finish their branches at the same moment. Nothing holds the refinery back.
import { setTimeout as sleep } from 'node:timers/promises';
import { fileNote } from '../src/notes/file.ts';
import { listNotes } from '../src/notes/query.ts';
import { Machine } from '../test/support/machine.ts';
import { printTable } from './measure.ts';

const size = 32;
const config = `[role.builder]\ncommand = "$HOME/agent"\nseats = ${size}
[tool.als]\npath = ~/als\ngate = echo >>"$HOME/gates"; [ ! -e bad ]`;

/** The bad branch's agent never mends it. */
const agent = (bad) => `#!/bin/sh
if [ -e "$LULL_NOTE" ]; then echo "$LULL_NOTE" >>"$HOME/returned"; exec lull report done; fi
touch "$LULL_NOTE"; [ "$LULL_NOTE" != "${bad}" ] || touch bad
git add -A; git commit -qm "$LULL_NOTE"; echo >>"$HOME/ready"
until [ -e "$HOME/go" ]; do sleep 0.5; done
lull report done
`;

async function play(machine, bad) {
  await machine.boot();
  machine.configure(config);
  machine.write('agent', agent(bad), 0o755);
  await machine.repository();
  await machine.json('install');
  for (let count = 0; count < size; count++)
    await fileNote(machine.context, { tool: 'als', kind: 'bug-report', title: 'A fault' });
  await machine.json('start');
  while (machine.read('ready')?.length !== size) await sleep(250);
  machine.write('go', '');
  const beganMs = performance.now();
  const count = async (state) => (await listNotes(machine.context, { state })).length;
  while ((await count('merged')) + (await count('failed')) < size) await sleep(250);
  const returned = [...new Set(machine.read('returned')?.trim().split('\n'))].join(', ');
  const seconds = ((performance.now() - beganMs) / 1000).toFixed(1);
  return [bad || 'none', await count('merged'), machine.read('gates').length, returned || 'none', `${seconds} s`];
}

export async function batch() {
  const rows = [];
  for (const bad of ['', 'als-1', 'als-17', 'als-32']) {
    const machine = new Machine();
    rows.push(await play(machine, bad).finally(() => machine.remove()));
  }
  printTable(['Bad branch', 'Merged', 'Gate runs', 'Sent back', 'Time'], rows);
}
