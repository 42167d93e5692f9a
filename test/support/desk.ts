// A person's machine for one test: a home, a real user manager and the built `lull`.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFailed, onTestFinished } from 'vitest';
import { readText } from '../../src/base/files.ts';
import { Context } from '../../src/context.ts';
import { bootManager } from '../../src/demo/throwaway-manager.ts';
import { packageRoot, selfCommand } from '../../src/self.ts';

export const lullScript = selfCommand[1];

export class Desk {
  root = mkdtempSync(join(tmpdir(), 'lull-test-'));
  home;
  env;
  context;
  manager;

  constructor(homeName = 'home') {
    this.home = join(this.root, homeName);
    const PATH = [join(packageRoot, '.tools/bin'), dirname(process.execPath), '/usr/bin', '/bin'].join(':');
    this.env = { HOME: this.home, XDG_RUNTIME_DIR: join(this.root, 'run'), PATH, LANG: 'C.UTF-8' };
    this.context = new Context(this.env);
    this.write('.gitconfig', '[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n');
  }

  get paths() {
    return this.context.paths;
  }

  get log() {
    return readText(join(this.root, 'manager.log')) ?? '';
  }

  async boot() {
    const place = { home: this.home, runtimeHome: this.env.XDG_RUNTIME_DIR, log: join(this.root, 'manager.log') };
    this.manager = await bootManager(place);
  }

  /** A power cut, then a new login. */
  async reboot() {
    await this.manager.end();
    rmSync(this.env.XDG_RUNTIME_DIR, { recursive: true, force: true });
    await this.boot();
  }

  async remove() {
    await this.context.close();
    await this.manager?.end();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Writes a file under the home, and returns its path. */
  write(path, text, mode = 0o644) {
    const file = join(this.home, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text, { mode });
    return file;
  }

  read(path) {
    return readText(join(this.home, path));
  }

  configure(text) {
    this.write('.config/lull/lull.ini', text, 0o600);
  }

  /** Runs a program as this desk's person. It never throws: look at `exitCode`. */
  run(file, args, options = {}) {
    const env = { ...this.env, ...options.env };
    return execa(file, args, { cwd: this.home, reject: false, ...options, env, extendEnv: false });
  }

  lull(...args) {
    return this.run(process.execPath, [lullScript, ...args]);
  }

  /** Runs lull with `--json`, expects success (or "off"), and returns the value. */
  async json(...args) {
    const { exitCode, stdout, stderr } = await this.lull('--json', ...args);
    expect([0, 3], `lull ${args.join(' ')}: ${stderr}`).toContain(exitCode);
    return JSON.parse(stdout);
  }

  systemctl(...args) {
    return this.run('systemctl', ['--user', ...args]);
  }

  async git(folder, ...args) {
    return (await this.run('git', ['-C', folder, ...args], { reject: true })).stdout;
  }

  /** Makes a repository under the home with one commit on `main`, and returns its path. */
  async repository(name = 'als', files = { 'README.md': 'A small repository\n' }) {
    for (const [path, text] of Object.entries(files)) this.write(join(name, path), text);
    const folder = join(this.home, name);
    await this.git(folder, 'init', '--quiet');
    await this.git(folder, 'add', '--all');
    await this.git(folder, 'commit', '--quiet', '--message', 'Begin');
    return folder;
  }

  status() {
    return this.json('status');
  }

  async receipts() {
    return (await this.json('audit')).filter(({ kind }) => kind === 'stop');
  }

  async untilOff(timeout = 60_000) {
    await expect.poll(async () => (await this.status()).state, { timeout }).toBe('off');
  }

  /** The processes in lull's units under this desk's manager, found without asking lull or systemd. */
  factoryProcesses() {
    return readdirSync('/proc').flatMap((pid) => {
      try {
        const read = (name) => readFileSync(`/proc/${pid}/${name}`, 'utf8');
        const ours = /\/lull[.-]/.test(read('cgroup')) && read('environ').includes(`${this.root}/`);
        return ours ? [{ pid: Number(pid), command: read('cmdline').replaceAll('\0', ' ') }] : [];
      } catch {
        return [];
      }
    });
  }
}

/**
 * A desk that is removed when the test ends. With `config`, it has that lull.ini and lull is installed.
 * `manager: false` boots no systemd.
 */
export async function openDesk({ config = undefined, homeName = undefined, manager = true } = {}) {
  const desk = new Desk(homeName);
  let log = '';
  onTestFailed(() => console.error(log.slice(-4000)));
  onTestFinished(() => {
    log = desk.log;
    return desk.remove();
  });
  if (manager) await desk.boot();
  if (config !== undefined) desk.configure(config);
  if (config !== undefined && manager) await desk.json('install');
  return desk;
}
