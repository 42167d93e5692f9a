import { createInterface } from 'node:readline';
import { Message, sessionBus } from 'dbus-next';
import { expect, onTestFinished, test } from 'vitest';
import { lullScript } from '../support/desk.ts';
import { commitAndReport, fileNote, openFactory, release, untilReleased } from '../support/factory.ts';
import { pick } from './support.ts';

/** A notification server on the desk's bus. Returns the list of what it was asked to show. */
async function listen(desk, { answers = true } = {}) {
  const bus = sessionBus({ busAddress: `unix:path=${desk.env.XDG_RUNTIME_DIR}/bus` });
  onTestFinished(() => bus.disconnect());
  const shown = [];
  bus.addMethodHandler((call) => {
    if (call.member !== 'Notify' || call.signature !== 'susssasa{sv}i') return false;
    shown.push({ summary: call.body[3], body: call.body[4] });
    if (answers) bus.send(Message.newMethodReturn(call, 'u', [shown.length]));
    return true;
  });
  await bus.requestName('org.freedesktop.Notifications', 0);
  return shown;
}

const question = 'lull report blocked "Is <b>MIT</b> & BSD fine?"';

test('a person is told once that an agent needs them, and once that the factory has stopped itself', async () => {
  const desk = await openFactory({
    grace: '1s',
    agent: `${untilReleased}; if [ "$LULL_NOTE" = als-1 ]; then ${question}; else ${commitAndReport}; fi`,
  });
  const shown = await listen(desk);
  const asking = await fileNote(desk, 'Ask about the licence');
  await fileNote(desk);
  await desk.json('start');
  release(desk);
  await expect.poll(() => shown.at(-1)?.summary).toBe('lull stopped: nothing left to do');
  const asked = expect.stringMatching(new RegExp(`${asking.id} .*Is &lt;b&gt;MIT&lt;/b&gt; &amp; BSD fine\\?`));
  expect(shown).toMatchObject([{ summary: 'lull needs you', body: asked }, { body: asked }]);
  expect(shown[1].body).toContain('1 merged, 0 failed.');
});

test("a person's own stop is no news, a menu's refusal is, and a hung server holds nothing up", async () => {
  const desk = await openFactory({ agent: untilReleased });
  const shown = await listen(desk, { answers: false });
  await fileNote(desk);
  await desk.json('start');
  await pick(desk, 'stop');
  await expect
    .poll(() => shown)
    .toMatchObject([{ summary: 'lull could not do that', body: expect.stringContaining('Cannot stop') }]);
  await desk.json('stop', '--force');
  await desk.json('desk', 'menu', 'stop');
  await expect.poll(() => shown.slice(1)).toEqual([{ summary: 'lull', body: 'The factory is off already.' }]);
});

test('the Waybar module follows the factory from off to off, with polling set to an hour', async () => {
  const desk = await openFactory({ agent: `${untilReleased}; ${question}` });
  desk.configure(desk.read('.config/lull/lull.ini').replace('poll = 200ms', 'poll = 1h'));
  const watcher = desk.run(process.execPath, [lullScript, 'status', '--watch', '--waybar']);
  onTestFinished(() => void watcher.kill());
  const lines = [];
  createInterface(watcher.stdout).on('line', (line) => lines.push(JSON.parse(line)));
  const shows = (fields) => expect.poll(() => lines.at(-1)).toMatchObject(fields);

  await shows({ text: '○ off', class: ['off'] });
  await fileNote(desk);
  await desk.json('start');
  await shows({ text: '● running', alt: 'running', tooltip: expect.stringContaining('builder-1') });
  release(desk);
  await shows({
    text: expect.stringMatching(/^◐ off at .*\d\d:\d\d · 1 for you$/),
    class: ['grace', 'parked'],
    tooltip: expect.stringContaining('&lt;b&gt;MIT'),
  });
  await desk.json('stop');
  await shows({ text: '○ off · 1 for you', tooltip: expect.stringContaining('Last stop (manual)') });
});

test("what an agent asked before the start, or the person paused, is no news, whatever its words or a probe's name", async () => {
  const desk = await openFactory({
    agent: 'lull report blocked "I cannot log in to the wiki"',
    extra: '[probe.catalog]\ncommand = exit 7',
  });
  await fileNote(desk);
  await desk.json('start');
  await expect.poll(async () => (await desk.status()).parked).toHaveLength(1);
  expect((await desk.lull('stop')).stderr).toContain('probe:catalog is unknown: exit 7');
  await desk.json('stop', '--force');

  const shown = await listen(desk);
  await desk.json('start');
  await expect.poll(async () => (await desk.lull('logs', 'idle-watch')).stdout.match(/: ready/g)).toHaveLength(2);
  await desk.json('goal', 'pause', 'als-1');
  await fileNote(desk);
  await expect
    .poll(() => shown)
    .toEqual([{ summary: 'lull needs you', body: expect.stringMatching(/^als-2 [^\n]*$/) }]);
});
