import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resolvePaths } from '../../src/base/paths.ts';
import { parseDuration } from '../../src/base/time.ts';
import { parseConfig } from '../../src/config/parse.ts';
import { adoptedConfig } from '../support/adopted.ts';
import { openDesk } from '../support/desk.ts';

const paths = resolvePaths({ HOME: '/home/a' });
const parse = (text) => parseConfig(text, paths);
const gateOf = (gate) => parse(`[tool.als]\npath = ~/als\ngate = ${gate}`).tools.get('als').gate;

test.for(['npm run build; npm test', 'echo a#b', "'x' y 'z'", 'true', 'null', "'123'", 'printf a\\\\b', 'a = b'])(
  'the shell line %s is kept whole',
  (line) => expect(gateOf(line)).toBe(line),
);

test('any shell line is kept whole or refused, never changed', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...' ;#"\'\\=[]a$ü') }), (line) => {
      let gate = line.trim();
      try {
        gate = gateOf(line);
      } catch (error) {
        expect(error).toMatchObject({ exitCode: 2, message: expect.stringContaining('lull.ini:3: [tool.als] gate') });
      }
      expect(gate).toBe(line.trim());
    }),
    { numRuns: 1000 },
  );
});

test('a file as editors save it gives the clean result', () => {
  const clean =
    '[idle]\ngrace = 1h 30m\n[role.builder]\nadapter = codex\n[tool.my.app]\npath = ~/my app\ngate = none\n';
  const saved =
    '\ufeff  [ Idle ] ; how long\r\n\r\n\tGRACE=90min  \r\n# agents\r\n[Role.builder]\r\nAdapter = Codex\r\n[tool.my.app]\r\npath = "$HOME/my app"\r\ngate = None';
  expect(parse(saved)).toEqual(parse(clean));
  expect(parse(clean).tools.get('my.app')).toMatchObject({ path: '/home/a/my app', gate: undefined, role: 'builder' });
});

test.for([
  ['[idel]', ':1: [idel]: unknown section. Did you mean [idle]?'],
  ['[tools.als]', 'Did you mean [tool.als]?'],
  ['[idle]\ngrase = 5', ':2: [idle] grase: unknown key. Did you mean grace?'],
  ['[idle]\ngrace = soon', ':2: [idle] grace: expected a duration'],
  ['[idle]\ngrace = 5 ; short', ':2: [idle] grace: expected a duration'],
  ['[idle]\ngrace: 5', ':2: expected "key = value"'],
  ['[idle]\ngrace = 5\nGrace = 6', ':3: [idle] grace is already set on line 2'],
  ['[idle]\n[idle]', ':2: [idle] is already on line 1'],
  ['grace = 5', ':1: "grace" comes before any [section]'],
  ['[idle]\n__proto__ = 1', 'unknown key'],
  ['[budget]\ntokens = 20,000', 'expected a whole number'],
  ['[tool.als]\npath = x', '[tool.als] gate: this key is required'],
  ['[tool.als]\npath = x ; here\ngate = true', ':2: [tool.als] path: expected text, with any comment'],
  ['[tool.als]\npath = x\ngate = "npm test"', 'no quotes around the whole'],
  ['[tool.als]\npath = x\ngate = # later', ':3: [tool.als] gate: expected a shell line'],
  ['[tool.als]\npath = x\ngate = ', ':3: [tool.als] gate: expected a shell line'],
  ['[tool.../x]\npath = x\ngate = true', 'expected [tool.NAME]'],
  [
    '[role.a]\n[tool.als]\npath = x\ngate = true\nrole = b',
    ':5: [tool.als] role: there is no [role.b]. Did you mean a?',
  ],
  ['[role.a]\nadapter = command', 'needs the shell line'],
  ['[service.brokr]\ncommand = x\nprobe = none', 'Did you mean broker?'],
  ['[service.broker]\ncommand = x', 'Write "probe = none"'],
  ['[probe.ci]\nquery = select 1', 'either command, or url and query'],
  ['[catalog]\nurl = mysql://a:hunter2@db/x', 'found "mysql://a:***@db/x"'],
])('%j is refused with its line and the remedy', ([text, message]) => {
  expect(() => parse(text)).toThrow(
    expect.objectContaining({ exitCode: 2, message: expect.stringContaining(message) }),
  );
});

test('durations are read as systemd writes them', () => {
  const expected = {
    '500ms': 500,
    '90s': 90_000,
    '10min': 600_000,
    '10m': 600_000,
    '1h 30m': 5_400_000,
    '1h30': 3_630_000,
    45: 45_000,
    '1.5 Hours': 5_400_000,
  };
  for (const [text, ms] of Object.entries(expected)) expect(parseDuration(text), text).toBe(ms);
  for (const text of ['', '-1', '1,5h', '1.2.3', '10M', '5 parsecs', '9999w', 'infinity'])
    expect(parseDuration(text), text).toBeUndefined();
});

test('the command line exits 2 for a bad file, an oversized one and a path that is no repository', async () => {
  const desk = await openDesk({ config: '' });
  const files = [
    ['[idle]\ngrace = soon', 'lull.ini:2'],
    [Buffer.from('\ufeff[idle]', 'utf16le'), 'not UTF-8'],
    [';'.repeat(2 ** 20 + 1), 'over the limit'],
    ['[tool.als]\npath = ~/nowhere\ngate = true', '[tool.als] path'],
  ];
  for (const [text, message] of files) {
    desk.configure(text);
    expect(await desk.lull('start', '--json')).toMatchObject({
      exitCode: 2,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  }
  expect((await desk.lull('stop', '--force', '--drain')).exitCode).toBe(2);
});

test("an edit takes effect at the next start, and a service's line reaches the shell as it is", async () => {
  const desk = await openDesk({ config: adoptedConfig(), homeName: 'a b%h$x' });
  await desk.json('start');
  const text = `%h $HOME \${x} \\n \\\\ "q" ; #ü`;
  desk.configure(adoptedConfig({ services: { broker: `printf %s '${text}' | tee "$HOME/out"; exec sleep 1000` } }));
  expect((await desk.lull('status')).stdout).toContain('lull.ini has changed');
  await desk.json('stop');
  await desk.systemctl('start', 'lull.target');
  await expect.poll(() => desk.read('out')).toBe(text);
  await expect.poll(() => desk.read('.local/state/lull/logs/broker.log')).toContain(text);
  expect((await desk.status()).configChanged).toBe(false);
});
