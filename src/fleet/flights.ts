import { type Expression, expressionBuilder, type SqlBool } from 'kysely';
import { type Db, openRunStates, type Row, type Tables, unclosedStates } from '../catalog/schema.ts';
import { leaseLeftMs } from './lease.ts';

/** A run that its desk is advancing without a person, or would be if it were alive. */
export type Flight = Pick<Row<'runs'>, 'id' | 'note' | 'tool' | 'desk' | 'state' | 'landing' | 'worktree'> & {
  deskName: string;
  /** At or below zero, its desk counts as dead. */
  leaseLeftMs: number;
};

const { and, eb, exists, not, or, selectFrom } = expressionBuilder<Tables, 'runs'>();

/** A desk that was stopped keeps its runs for its next start. One that crashed was not asked, and does not. */
function deskIsNotStopped(): Expression<SqlBool> {
  const sessions = selectFrom('sessions').whereRef('sessions.desk', '=', 'runs.desk');
  const lastReason = sessions.select('reason').orderBy('started_at', 'desc').limit(1);
  return or([exists(sessions.where('sessions.state', 'in', unclosedStates)), eb(lastReason, '=', 'crash')]);
}

function goalIsMoving(): Expression<SqlBool> {
  const goal = selectFrom('goals')
    .whereRef('goals.note', '=', 'runs.note')
    .whereRef('goals.run', '=', 'runs.id')
    // A goal that is done is still in its last turn.
    .where((is) => is.or([is('goals.state', 'in', ['active', 'done']), is('deadline', 'is not', null)]))
    .where((is) => {
      const seats = is.selectFrom('seats').whereRef('seats.desk', '=', 'goals.desk');
      const pauses = is.selectFrom('role_pauses as pause').whereRef('pause.desk', '=', 'goals.desk');
      return and([
        exists(seats.whereRef('seats.role', '=', 'goals.role')),
        not(exists(pauses.whereRef('pause.role', '=', 'goals.role').where('pause.kind', '=', 'login'))),
      ]);
    });
  return exists(goal);
}

/** For a query on `runs`. */
export function isInFlight(): Expression<SqlBool> {
  return and([
    eb('runs.state', 'in', openRunStates),
    eb('runs.parked', 'is', null),
    deskIsNotStopped(),
    or([eb('runs.state', '!=', 'working'), goalIsMoving()]),
  ]);
}

/** The fleet's runs in flight, the longest unchanged first. PostgreSQL only. */
export function readFlights(tx: Db): Promise<Flight[]> {
  return tx
    .selectFrom('runs')
    .innerJoin('desks', 'desks.id', 'runs.desk')
    .select(['runs.id', 'runs.note', 'runs.tool', 'runs.desk', 'runs.state', 'landing', 'runs.worktree'])
    .select(['desks.name as deskName', leaseLeftMs.as('leaseLeftMs')])
    .where(isInFlight())
    .orderBy('runs.updated_at')
    .orderBy('runs.id')
    .execute();
}
