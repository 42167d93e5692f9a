// What must be true whenever the factory is off, judged from the catalog's rows, git and /proc.
export const faultKinds = [
  'second receipts',
  'missing receipts',
  'surviving processes',
  'lost notes or commits',
  'stops over active work',
  'revivals',
  'hangs',
  'starts that failed undisturbed',
];

const linesOf = (machine, path) => (machine.read(path) ?? '').split('\n').filter(Boolean);

async function lostWork(machine, notes, filed) {
  const repository = `${machine.home}/als`;
  const commits = new Set((await machine.git(repository, 'rev-list', '--all')).split('\n'));
  const files = new Set((await machine.git(repository, 'ls-tree', '--name-only', 'main')).split('\n'));
  return [
    ...filed.filter((id) => !notes.some((note) => note.id === id)),
    ...linesOf(machine, 'commits').filter((commit) => commit.length === 40 && !commits.has(commit)),
    ...notes
      .filter(({ id, state }) => state === 'merged' && !files.has(`${id}.txt`))
      .map(({ id }) => `${id} is not on main`),
  ];
}

/** `round` says what was asked for: `filed` notes so far, `starts` this round, and its `holds` that were granted. */
export async function checkRound(machine, round) {
  const catalog = await machine.context.catalog();
  const all = (table) => catalog.read((tx) => tx.selectFrom(table).selectAll().execute());
  const [audit, notes, turns, runs, goals] = await Promise.all(['audit', 'notes', 'turns', 'runs', 'goals'].map(all));
  const recent = audit.filter(({ id }) => id > round.lastAuditId);
  const starts = recent.filter(({ kind }) => kind === 'start');
  const stops = recent.filter(({ kind }) => kind === 'stop').map((row) => ({ ...row, ...JSON.parse(row.body) }));
  const receiptsOf = ({ session }) => audit.filter((row) => row.kind === 'stop' && row.session === session).length;

  const guarded = stops.filter(({ reason }) => reason === 'idle' || (reason === 'manual' && !round.drained));
  const overWork = guarded.flatMap(({ session, at }) => [
    ...turns.filter((turn) => turn.session === session && turn.outcome === 'interrupted').map(({ id }) => `turn ${id}`),
    ...runs
      .filter(({ state, parked }) => ['staging', 'submitted', 'gating'].includes(state) && !parked)
      .map(({ note }) => note),
    ...goals.filter(({ state }) => state === 'active').map(({ id }) => id),
    ...round.holds.filter(({ from, to }) => from < at && at < to).map(() => 'a hold'),
  ]);

  return {
    lastAuditId: audit.reduce((last, { id }) => Math.max(last, id), 0),
    reasons: stops.map(({ reason }) => reason),
    merged: notes.filter(({ state }) => state === 'merged').length,
    faults: {
      'second receipts': stops.filter((stop) => receiptsOf(stop) > 1).map(({ session }) => session),
      'missing receipts': starts.filter((start) => receiptsOf(start) === 0).map(({ session }) => session),
      'surviving processes': machine.factoryProcesses().map(({ command }) => command),
      'lost notes or commits': await lostWork(machine, notes, round.filed),
      'stops over active work': overWork,
      // Nothing here ignores SIGTERM.
      hangs: stops.flatMap(({ units }) => units.filter(({ result }) => result === 'timeout').map(({ name }) => name)),
      'starts that failed undisturbed': round.startError === undefined || round.wasDisturbed ? [] : [round.startError],
      revivals: starts.slice(1).map(({ session }) => session),
    },
  };
}
