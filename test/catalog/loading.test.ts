import { expect, test } from 'vitest';
import { lullScript, openDesk } from '../support/desk.ts';
import { startPostgres } from '../support/postgres.ts';

test("using PostgreSQL does not load Node's fetch, whose timers would wake a quiet service", async () => {
  const server = await startPostgres();
  const desk = await openDesk({ manager: false, config: `[catalog]\nurl = ${server.url}` });
  const spy = desk.write('spy.cjs', "process.on('exit', () => console.error(process.moduleLoadList.join()));");
  const { stdout, stderr } = await desk.run(process.execPath, ['--require', spy, lullScript, 'note', 'list', '--json']);
  expect(stdout).toBe('[]');
  expect(stderr).toContain('NativeModule net');
  expect(stderr).not.toContain('undici');
});
