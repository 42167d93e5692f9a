// A process's one connection to PostgreSQL. Whenever it is in doubt, it is dropped and made anew.
import { userInfo } from 'node:os';
import { PostgresDialect, type PostgresPoolClient } from 'kysely';
import pg from 'pg';

/** The server ends a transaction whose desk has frozen or lost its network, and so frees its locks. */
const abandonedMs = 15_000;

/** SQLite keeps a NUL in text; PostgreSQL would refuse the whole transaction, every time that it is tried. */
function storable(value: unknown): unknown {
  return typeof value === 'string' ? value.replaceAll('\0', '\ufffd') : value;
}

/** After a query that got no answer, the connection may be inside a transaction that the next one would commit. */
function distrusting(client: pg.PoolClient): PostgresPoolClient {
  let lost: Error | undefined;
  const query = async (text: string, values: unknown[]): Promise<pg.QueryResult> => {
    if (lost) throw lost;
    return client.query(text, values.map(storable)).catch((error: Error) => {
      // Classes 08 and 57P are the server's last words on a connection.
      if (!(error instanceof pg.DatabaseError) || /^(08|57P|25P03)/.test(error.code ?? '')) lost = error;
      throw error;
    });
  };
  return { query, release: () => client.release(lost) } as unknown as PostgresPoolClient;
}

/** When a login fails on its own side, pg leaves the socket open, and the process waits for the server to give up. */
class TidyClient extends pg.Client {
  constructor(config?: pg.ClientConfig) {
    super(config);
    this.connection.once('error', () => this.connection.stream.destroy());
  }
}

function explainLogin(error: Error): never {
  const lacksPassword = error.message.includes('client password must be');
  throw lacksPassword ? new Error('the server wants a password, and neither ~/.pgpass nor the URL has one') : error;
}

export function openPool(url: string, patienceMs: number): pg.Pool {
  // pg reads $USER, which a unit or a turn need not have.
  pg.defaults.user ??= userInfo().username;
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  return new pg.Pool({
    Client: TidyClient,
    connectionString: url,
    types,
    max: 1,
    idleTimeoutMillis: 0,
    connectionTimeoutMillis: patienceMs,
    lock_timeout: patienceMs,
    query_timeout: 2 * patienceMs,
    idle_in_transaction_session_timeout: abandonedMs,
    // The kernel finds a server that went away in silence; no process wakes for it.
    keepAlive: true,
    keepAliveInitialDelayMillis: abandonedMs,
  });
}

export function dialectOn(pool: pg.Pool): PostgresDialect {
  return new PostgresDialect({
    pool: { connect: () => pool.connect().then(distrusting, explainLogin), end: () => pool.end() },
  });
}
