import { createIndex, createTable, type Migration } from './columns.ts';

export const factory: Migration = async (db, engine) => {
  const table = createTable.bind(null, db, engine);
  const index = createIndex.bind(null, db);

  await table('desks', { id: 'text', name: 'text', lease_until: 'int?', lease_ms: 'int' }, ['id']);
  await table('counters', { name: 'text', last: 'int' }, ['name']);
  await table(
    'sessions',
    {
      id: 'text',
      desk: 'text',
      state: 'text',
      started_at: 'int',
      reason: 'text?',
      evidence: 'text?',
      active_at: 'int',
      active_monotonic: 'int',
      seen_busy: 'int=0',
      prompts: 'int=0',
      tokens: 'int=0',
      cost: 'real=0',
      unmetered: 'int=0',
      unpriced: 'int=0',
    },
    ['id'],
  );
  await index('sessions', ['desk', 'state']);

  await table(
    'notes',
    {
      id: 'text',
      seq: 'int',
      tool: 'text?',
      kind: 'text',
      title: 'text',
      topic: 'text?',
      state: 'text',
      priority: 'int',
      bead: 'text?',
      detail: 'text?',
      merged_commit: 'text?',
      created_at: 'int',
      updated_at: 'int',
      body: 'text',
    },
    ['id'],
  );
  await index('notes', ['state', 'tool', 'priority', 'seq']);
  await index('notes', ['state', 'updated_at']);
  await index('notes', ['seq'], { unique: true });
  await table('note_dependencies', { note: 'text', after_note: 'text' }, ['note', 'after_note']);
  await index('note_dependencies', ['after_note']);

  await table('runs', {
    id: 'serial',
    note: 'text',
    tool: 'text',
    desk: 'text',
    seat: 'text',
    state: 'text',
    worktree: 'text',
    branch: 'text',
    baseline: 'text?',
    head: 'text?',
    landing: 'text?',
    parked: 'text?',
    bounces: 'int=0',
    updated_at: 'int',
  });
  await index('runs', ['state', 'desk', 'updated_at']);
  await index('runs', ['note']);

  await table('seats', { desk: 'text', name: 'text', role: 'text', goal: 'text?', fence: 'int?' }, ['desk', 'name']);
  await table(
    'goals',
    {
      id: 'text',
      desk: 'text',
      seat: 'text',
      role: 'text',
      note: 'text?',
      run: 'int?',
      worktree: 'text',
      fingerprint: 'text?',
      conversation: 'text?',
      state: 'text',
      due: 'text?',
      detail: 'text?',
      deadline: 'int?',
      next_check: 'text?',
      wake_spent: 'int',
      turns: 'int',
      strikes: 'int',
      failures: 'int',
      mail_wakes: 'int',
      not_before: 'int?',
      created_at: 'int',
      updated_at: 'int',
      message: 'text?',
      text: 'text',
    },
    ['id'],
  );
  await index('goals', ['desk', 'state', 'deadline']);
  await index('goals', ['desk', 'created_at']);
  await index('goals', ['note']);
  await table('goal_events', { id: 'serial', goal: 'text', at: 'int', kind: 'text', text: 'text' });
  await index('goal_events', ['goal']);

  await table('turns', {
    id: 'serial',
    session: 'text?',
    desk: 'text',
    seat: 'text',
    goal: 'text',
    note: 'text?',
    tool: 'text?',
    reason: 'text',
    state: 'text',
    reported: 'int=0',
    outcome: 'text?',
    detail: 'text?',
    started_at: 'int',
    ended_at: 'int?',
    tokens: 'int?',
    cache_read_tokens: 'int?',
    cost: 'real?',
  });
  await index('turns', ['desk', 'state']);
  await index('turns', ['desk', 'started_at']);
  await index('turns', ['goal']);
  await index('turns', ['desk', 'seat']);
  await table('role_pauses', { desk: 'text', role: 'text', kind: 'text', until: 'int?', detail: 'text' }, [
    'desk',
    'role',
  ]);

  await table('mail', {
    id: 'serial',
    desk: 'text',
    sender: 'text',
    from_agent: 'int',
    recipient: 'text',
    at: 'int',
    state: 'text',
    goal: 'text?',
    turn: 'int?',
    text: 'text',
  });
  await index('mail', ['desk', 'state', 'recipient', 'goal', 'from_agent']);
  await index('mail', ['desk', 'at']);
  await table('holds', { id: 'serial', desk: 'text', reason: 'text', owners: 'text', bus_name: 'text?', at: 'int' });

  await table('gates', {
    id: 'serial',
    tool: 'text',
    desk: 'text',
    commit_id: 'text',
    command: 'text',
    outcome: 'text',
    exit_code: 'int?',
    started_at: 'int',
    duration_ms: 'int',
    output: 'text',
  });
  await index('gates', ['commit_id']);
  await table('gate_notes', { note: 'text', gate: 'int' }, ['note', 'gate']);

  await table('audit', { id: 'serial', desk: 'text', session: 'text', kind: 'text', at: 'int', body: 'text' });
  await index('audit', ['session', 'kind'], { unique: true });
  await index('audit', ['desk', 'kind']);
};
