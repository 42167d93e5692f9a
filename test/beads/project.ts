// A repository with a database of its own on a throwaway server, as a person who uses bd has it.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const rightId = '705f983c-c8f7-4ba6-b975-60772bfd6c3f';
export const wrongId = '2046f420-abb4-4503-a5e1-408413288ac4';
export const metadataPath = '.beads/metadata.json';

export function metadataOf(folder) {
  return JSON.parse(readFileSync(join(folder, metadataPath), 'utf8'));
}

export function editMetadata(folder, change) {
  writeFileSync(join(folder, metadataPath), JSON.stringify({ ...metadataOf(folder), ...change }));
}

export class Project {
  desk;
  server;
  database;
  path;

  constructor(desk, server, database) {
    this.desk = desk;
    this.server = server;
    this.database = database;
    this.path = join(desk.home, 'als');
  }

  /** Runs the real bd in a clone, on this server only. It never throws. */
  tryBd(args, folder = this.path) {
    const env = {
      BEADS_DOLT_AUTO_START: '0',
      BEADS_DOLT_SERVER_HOST: '127.0.0.1',
      BEADS_DOLT_SERVER_PORT: String(this.server.port),
      BEADS_DIR: join(folder, '.beads'),
      BD_BACKUP_ENABLED: 'false',
    };
    return this.desk.run('bd', args, { cwd: folder, env, stdin: 'ignore' });
  }

  async bd(...args) {
    const { exitCode, stdout, stderr } = await this.tryBd(args);
    if (exitCode !== 0) throw new Error(`bd ${args.join(' ')} exited with ${exitCode}: ${stderr}`);
    return stdout;
  }

  async countIn(folder) {
    return JSON.parse((await this.tryBd(['list', '--all', '--limit=0', '--json'], folder)).stdout).length;
  }

  /** Sets Beads up with bd alone, which commits the metadata file. */
  init(prefix = 'als') {
    return this.bd('init', '--quiet', '--skip-hooks', '--skip-agents', '--prefix', prefix, '--database', this.database);
  }

  /** The arguments that make lull bind the repository to this database. */
  get provision() {
    return ['beads', 'provision', 'als', '--port', String(this.server.port), '--database', this.database];
  }

  sql(sql, values = undefined) {
    return this.server.query(sql, values, this.database);
  }

  checksums() {
    return this.server.checksums(this.database);
  }

  async serverId() {
    return (await this.sql("select value from metadata where `key` = '_project_id'"))[0]?.value ?? null;
  }

  async setServerId(id) {
    await this.sql("delete from metadata where `key` = '_project_id'");
    if (id !== null) await this.sql("insert into metadata values ('_project_id', ?)", [id]);
  }

  /** Adds open issues that were not handed to lull. */
  async fill(count) {
    const texts = ["it's \\ a\r\nline;\n", '“ünï” 🙂', '', '\0?'];
    const rows = Array.from({ length: count }, (_, n) => [`als-old${n}`, `Old ${n}`, texts[n % 4], '', '', '']);
    await this.sql('insert into issues (id, title, description, design, acceptance_criteria, notes) values ?', [rows]);
  }

  issues() {
    return this.sql('select * from issues order by created_at, id');
  }

  async issue(id) {
    return (await this.sql('select * from issues where id = ?', [id]))[0];
  }

  async doctor() {
    const { exitCode, stdout } = await this.desk.lull('beads', 'doctor', '--json');
    return { exitCode, clones: JSON.parse(stdout) };
  }

  repair(...flags) {
    return this.desk.lull('beads', 'repair-identity', 'als', '--from-server', ...flags);
  }
}
