// A person's machine: a home, a real user manager and the built `lull`. The benchmark and the soak use it too.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { readText } from '../../src/base/files.ts';
import { Context } from '../../src/context.ts';
import { bootManager } from '../../src/demo/throwaway-manager.ts';
import { packageRoot, selfCommand } from '../../src/self.ts';

export const lullScript = selfCommand[1];

export class Machine {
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
    // Removing it would race with a command that is still writing there.
    renameSync(this.env.XDG_RUNTIME_DIR, mkdtempSync(join(this.root, 'old-run-')));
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
    if (exitCode !== 0 && exitCode !== 3) throw new Error(`lull ${args.join(' ')} exited with ${exitCode}: ${stderr}`);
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
