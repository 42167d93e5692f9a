import type { Generated } from 'kysely';
import { createIndex, createTable, type Migration } from './columns.ts';

export interface BeadsTables {
  /** A note that has a Beads issue, or is owed one. */
  beads_links: {
    note: string;
    tool: string;
    /** The end of the issue's id, fixed when the note is filed. Null if the issue came first. */
    token: string | null;
    issue: string | null;
    /** Why Beads does not offer the issue. It keeps the note `blocked`. */
    waiting: string | null;
    /** The name that lull claimed the issue under, or is about to. */
    claimant: string | null;
    /** Claims in a row that the server could not answer. */
    setbacks: Generated<number>;
    /** Rises whenever lull changes the issue or comes to owe a change, which voids what was read before. */
    version: Generated<number>;
  };
  /** A note whose issue is to be brought in line with it. Times are on the catalog's clock. */
  beads_outbox: {
    note: string;
    tool: string;
    /** Changes that are made only when asked for, lest they undo what a person did in Beads. */
    reopen: Generated<0 | 1>;
    reprioritize: Generated<0 | 1>;
    attempts: Generated<number>;
    last_error: string | null;
    next_at: Generated<number>;
    lease_until: Generated<number>;
    /** Names the current lease. */
    fence: string | null;
    /** The desk that holds the lease. */
    desk: string | null;
    /** The process that holds the lease. Its own desk need not wait for the lease of one that has died. */
    lease_owner: string | null;
  };
}

export const beads: Migration = async (db, engine) => {
  const table = createTable.bind(null, db, engine);
  await table(
    'beads_links',
    {
      note: 'text',
      tool: 'text',
      token: 'text?',
      issue: 'text?',
      waiting: 'text?',
      claimant: 'text?',
      setbacks: 'int=0',
      version: 'int=0',
    },
    ['note'],
  );
  await createIndex(db, 'beads_links', ['tool', 'issue'], { unique: true });
  await table(
    'beads_outbox',
    {
      note: 'text',
      tool: 'text',
      reopen: 'int=0',
      reprioritize: 'int=0',
      attempts: 'int=0',
      last_error: 'text?',
      next_at: 'int=0',
      lease_until: 'int=0',
      fence: 'text?',
      desk: 'text?',
      lease_owner: 'text?',
    },
    ['note'],
  );
};
