// A desk with one repository and a scripted agent, ready for `lull start`.
import { expect } from 'vitest';
import { openDesk } from './desk.ts';

/** Commits a file named after the note, and reports done. */
export const commitAndReport =
  'echo "$LULL_NOTE" >"$LULL_NOTE.txt"; git add -A; git commit -qm "$LULL_NOTE"; lull report done';

/** A shell line that waits until the test calls `release`. */
export const untilReleased = 'until [ -e "$HOME/released" ]; do sleep 0.05; done';

export function release(desk) {
  desk.write('released', '');
}

/**
 * `agent` is the body of a shell script, which finds its prompt in the file `$PROMPT`. `role` and `tool` are further
 * lines of those sections, and `extra` further sections.
 */
export async function openFactory({
  agent = commitAndReport,
  grace = '1h',
  seats = 1,
  gate = 'true',
  role = '',
  tool = '',
  extra = '',
  homeName = undefined,
} = {}) {
  const desk = await openDesk({
    homeName,
    config: `[idle]\ngrace = ${grace}\npoll = 200ms
[role.builder]\nadapter = command\ncommand = "$HOME/agent"\nseats = ${seats}\n${role}
[tool.als]\npath = ~/als\ngate = ${gate}\n${tool}\n${extra}`,
  });
  const prologue = 'PROMPT="$HOME/prompt-$LULL_FENCE"; cat >"$PROMPT"; echo "$LULL_FENCE" >>"$HOME/prompts"';
  desk.write('agent', `#!/bin/sh\n${prologue}\n${agent}\n`, 0o755);
  await desk.repository();
  return desk;
}

/** The prompts that the scripted agent has been given, in order. */
export function promptsOf(desk) {
  return (desk.read('prompts') ?? '')
    .split('\n')
    .filter(Boolean)
    .map((fence) => desk.read(`prompt-${fence}`));
}

export function fileNote(desk, title = 'A small change', ...options) {
  return desk.json('tool', 'als', 'feature-request', title, ...options);
}

export async function untilNote(desk, id, state) {
  await expect.poll(async () => (await desk.json('note', 'show', id)).state).toBe(state);
}

export async function untilState(desk, state) {
  await expect.poll(async () => (await desk.status()).state).toBe(state);
}

/** One source's evidence in a status. */
export function sourceOf(status, name) {
  return status.evidence.find(({ source }) => source === name);
}
