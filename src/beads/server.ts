// lull's own SQL client. After a mismatch bd refuses to connect, and with an identity missing it checks nothing.
import type { Connection, QueryOptions } from 'mysql2/promise';
import { codeOf, failed, type LullError, messageOf, refused } from '../base/errors.ts';
import { describeServer, type ServerSettings } from './settings.ts';

const connectTimeoutMs = 3000;
const queryTimeoutMs = 10_000;

export interface ServerFacts {
  id: string | null;
  prefix: string | null;
  /** bd's fingerprint of the repository that the database was made for. */
  repositoryId: string | null;
  issues: number;
  tables: string[];
  /** It holds no issue, not even an ephemeral one, and is no other program's database. */
  isEmpty: boolean;
}

const remedies: Record<string, string> = {
  ER_ACCESS_DENIED_ERROR:
    "Put BEADS_DOLT_PASSWORD in the tool's beads_environment_file: the services do not see a shell's variables.",
  ER_BAD_DB_ERROR: 'lull creates no database: check that this is the right server, or run CREATE DATABASE there.',
};

function explained(settings: ServerSettings, error: unknown, remedy: string): LullError {
  const next = remedies[codeOf(error) ?? ''] ?? remedy;
  const message = `Cannot use the Beads server ${describeServer(settings)}: ${messageOf(error)}. ${next}`;
  return codeOf(error) === 'ER_BAD_DB_ERROR' ? refused(message) : failed(message, error);
}

/** The server gave no answer, as against one that said no. */
export function isUnreachable(error: unknown): boolean {
  const cause = error instanceof Error ? error.cause : undefined;
  return cause instanceof Error && !/^ER_(?!SERVER_SHUTDOWN|CONNECTION_KILLED)/.test(codeOf(cause) ?? '');
}

export class Server {
  readonly settings: ServerSettings;
  readonly connection: Connection;

  constructor(settings: ServerSettings, connection: Connection) {
    this.settings = settings;
    this.connection = connection;
  }

  async query<T>(sql: string, values: unknown[] = [], options: Partial<QueryOptions> = {}): Promise<T[]> {
    try {
      const query = { sql, timeout: queryTimeoutMs, ...options };
      const [rows] = await this.connection.query(query, values.length > 0 ? values : undefined);
      return rows as T[];
    } catch (error) {
      throw explained(this.settings, error, "Check the server and this user's grants, and try again.");
    }
  }

  /** The first column of each row. */
  async column<T>(sql: string, values?: unknown[]): Promise<T[]> {
    return (await this.query<[T]>(sql, values, { rowsAsArray: true })).map(([value]) => value);
  }

  /** A query whose `in (?)` is these ids. An empty list is a syntax error, so it is not sent. */
  async among<T>(sql: string, ids: readonly string[]): Promise<T[]> {
    return ids.length === 0 ? [] : this.query<T>(sql, [[...new Set(ids)]]);
  }

  async facts(): Promise<ServerFacts> {
    const tables = (await this.column<string>('show tables')).filter((name) => !name.startsWith('dolt_'));
    const ask = async <T>(table: string, what: string, where = ''): Promise<T | undefined> =>
      tables.includes(table) ? (await this.column<T>(`select ${what} from ${table} ${where}`))[0] : undefined;
    const setting = async (table: string, key: string): Promise<string | null> =>
      (await ask<string>(table, 'value', `where \`key\` = '${key}'`)) || null;
    const count = async (table: string): Promise<number> => Number((await ask(table, 'count(*)')) ?? 0);
    const issues = await count('issues');
    return {
      id: await setting('metadata', '_project_id'),
      prefix: await setting('config', 'issue_prefix'),
      repositoryId: await setting('metadata', 'repo_id'),
      issues,
      tables,
      isEmpty: issues === 0 && (await count('wisps')) === 0 && (tables.length === 0 || tables.includes('issues')),
    };
  }
}

export async function withServer<T>(settings: ServerSettings, work: (server: Server) => Promise<T>): Promise<T> {
  const { default: mysql } = await import('mysql2/promise');
  const { host, port, user, database, tls } = settings.address;
  const login = { host, port: Number(port), user, database, password: settings.password ?? '' };
  const connection = await mysql
    .createConnection({
      ...login,
      charset: 'utf8mb4',
      connectTimeout: connectTimeoutMs,
      flags: ['-LOCAL_FILES'],
      ...(tls === 'true' && { ssl: { verifyIdentity: true } }),
    })
    .catch((error: unknown) => Promise.reject(explained(settings, error, 'Start it, or correct that setting.')));
  connection.on('error', () => {});
  try {
    return await work(new Server(settings, connection));
  } finally {
    // A server that hangs never answers the goodbye.
    const timer = setTimeout(() => connection.destroy(), 200).unref();
    connection.end().then(
      () => clearTimeout(timer),
      () => {},
    );
  }
}
