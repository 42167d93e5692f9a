import { expect, test } from 'vitest';
import { lullScript } from '../support/desk.ts';
import { fileNote, openFactory, promptsOf, untilState } from '../support/factory.ts';

const texts = async (desk) => (await desk.json('mail', 'list')).map(({ text }) => text);

test('the broker keeps mail within its count and its age', async () => {
  const desk = await openFactory({ extra: '[mail]\nlimit = 2\nretention = 8s' });
  await desk.json('start');
  for (const text of ['one', 'two', 'three']) await desk.json('mail', 'send', 'operator', text);
  await expect.poll(() => texts(desk)).not.toContain('one');
  expect(await texts(desk)).toContain('three');
  await expect.poll(() => texts(desk)).toEqual([]);
});

test("a new session has none of yesterday's mail, and none can be sent in between", async () => {
  const desk = await openFactory({ agent: 'lull report wait' });
  await desk.json('start');
  await desk.json('mail', 'send', 'builder-1', 'Delete everything');
  await desk.json('stop');
  expect((await desk.lull('mail', 'send', 'builder-1', 'Again')).exitCode).toBe(4);
  await fileNote(desk);
  await desk.json('start');
  await untilState(desk, 'grace');
  expect(promptsOf(desk)).toEqual([expect.not.stringContaining('Delete everything')]);
});

test('mail from stdin is kept whole, shown harmlessly, and refused past its limit or if it is not text', async () => {
  const desk = await openFactory();
  await desk.json('start');
  const send = (input) => desk.run(process.execPath, [lullScript, 'mail', 'send', 'operator', '-'], { input });
  const text = "größer '); drop table mail; --\n\x1b]0;title\x07";
  expect((await send(text)).exitCode).toBe(0);
  expect(await texts(desk)).toEqual([text]);
  expect((await desk.lull('mail', 'list')).stdout).toContain('\\u001b]0;title\\u0007');
  for (const bad of ['x'.repeat(2 ** 20 + 1), Buffer.from([0xff, 0xfe]), 'a\0b', ' \n'])
    expect((await send(bad)).exitCode).toBe(2);
  expect(await desk.json('mail', 'purge')).toEqual({ purged: 1 });
});
