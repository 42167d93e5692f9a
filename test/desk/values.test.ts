import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Context } from '../../src/context.ts';
import { applyDesk } from '../../src/desk/apply.ts';
import { showDesk } from '../../src/desk/show.ts';
import { install } from '../../src/install/install.ts';
import { openDesk } from '../support/desk.ts';
import {
  entryPath,
  filesUnder,
  generator,
  identity,
  pick,
  seen,
  unitEnvironment,
  writeTerminal,
  writeWitness,
} from './support.ts';

const traps = [
  ...String.raw`" ' \ \\ \n $ $$ $HOME % %% %h %U ; # = ~ - é 日本 🙂`.split(' '),
  ...[`\${HOME:-x}`, '`id`', ' ', '\u00a0', '\u2028', '\ufeff'],
];
const textOf = (pieces) => {
  const piece = fc.oneof(
    { arbitrary: fc.constantFrom(...pieces), weight: 4 },
    { arbitrary: fc.string({ unit: 'grapheme', minLength: 1, maxLength: 3 }), weight: 1 },
  );
  return fc.string({ unit: piece, minLength: 1, maxLength: 8 });
};
const text = textOf(traps);
const unfit = fc.constantFrom('\0', '\t', '\n', '\r', '\x1b', '\x7f', '\uffff', '\ufdd0', '\u{1fffe}', '\ud800');
const numRuns = Number(process.env.DESK_RUNS ?? 6);

const named = (values) => Object.fromEntries(values.map((value, index) => [`V${index}`, value]));
const iniLines = (variables) =>
  Object.entries(variables)
    .map(([name, value]) => `${name} = ${JSON.stringify(value)}`)
    .join('\n');

/** What the generator prints. It must have no complaint. */
async function generated(desk) {
  const { stdout, stderr } = await desk.run(generator, [], { reject: true });
  expect(stderr).toBe('');
  return stdout;
}

test('any value comes back byte for byte from the generator, a unit and a menu entry', async () => {
  const rest = (desk) => `TERMINAL = ${writeTerminal(desk)}\n[role.builder]\ncommand = ${writeWitness(desk)}\n`;
  const desk = await openDesk();
  desk.configure(identity('study', 'operator', rest(desk)));
  await desk.json('install');
  const comesBack = async (values) => {
    const variables = named(values);
    desk.configure(identity('study', 'operator', `${iniLines(variables)}\n${rest(desk)}`));
    await applyDesk(desk.context);
    expect((await showDesk(desk.context)).drift).toEqual([]);
    expect(await unitEnvironment(desk)).toMatchObject(variables);

    // With the import undone, what is left is what the generator made of the file.
    await desk.systemctl('unset-environment', ...Object.keys(variables));
    expect(await generated(desk)).toContain('LULL_DESK=study');
    expect(await unitEnvironment(desk)).toMatchObject(variables);

    await pick(desk, 'role-builder');
    expect((await seen(desk)).env).toMatchObject(variables);
  };
  await fc.assert(fc.asyncProperty(fc.array(text, { minLength: 40, maxLength: 40 }), comesBack), {
    numRuns,
    examples: [[traps]],
    endOnFailure: true,
  });
});

test('a value that systemd cannot hold is refused before any write', async () => {
  const desk = await openDesk({ config: identity('study', 'operator') });
  const written = () => [filesUnder(desk.paths.state), filesUnder(join(desk.home, '.config/environment.d'))];
  const before = written();
  await fc.assert(
    fc.asyncProperty(text, unfit, text, async (...parts) => {
      desk.configure(identity('study', 'another', iniLines({ V: parts.join('') })));
      for (const change of [applyDesk, install]) await expect(change(desk.context)).rejects.toThrow('V is refused');
    }),
  );
  expect(written()).toEqual(before);
  expect(await generated(desk)).toContain('LULL_ACTOR=operator');
});

test('any path comes back byte for byte from a unit file and from a desktop entry, which is valid', async () => {
  const desk = await openDesk();
  const folder = fc
    .array(textOf([...traps, '\t', '\n', '\r']), { minLength: 3, maxLength: 3 })
    .map((parts) => parts.join('x').replaceAll('/', ''))
    .filter((name) => Buffer.byteLength(name) < 200);
  const comesBack = async (name) => {
    const folders = { XDG_CONFIG_HOME: join(desk.home, `c${name}`), XDG_STATE_HOME: join(desk.home, `s${name}`) };
    const context = new Context({ ...desk.env, ...folders });
    const record = `require('node:child_process').execFileSync(${JSON.stringify(writeWitness(desk))}, process.argv.slice(1));`;
    const script = desk.write(`l${name}/lull.cjs`, record);
    const refusal = await install(context, { script, force: true }).then(
      () => undefined,
      (error) => error,
    );
    await context.close();
    if (/\p{Cc}/u.test(name.replace(/[\t\n\r]/g, '')))
      return void expect(refusal?.message).toContain('control character');
    expect(refusal).toBeUndefined();

    await desk.systemctl('reset-failed');
    await desk.systemctl('start', 'lull-desk.service');
    expect(await seen(desk)).toMatchObject({ args: [script, 'desk', 'login'], env: folders });
    expect((await desk.run('desktop-file-validate', [entryPath(desk, 'stop')], { all: true })).all).toBe('');
    await pick(desk, 'stop');
    expect(await seen(desk)).toMatchObject({ args: [script, 'desk', 'menu', 'stop'], env: folders });
  };
  await fc.assert(fc.asyncProperty(folder, comesBack), {
    numRuns: 2 * numRuns,
    examples: [[traps.join('')], ['bell\x07']],
    endOnFailure: true,
  });
});
