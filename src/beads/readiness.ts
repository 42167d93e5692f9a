// `bd ready` takes a millisecond for each ready issue, and is asked at every poll. SQL settles the plain cases first.
import type { Server } from './server.ts';

/** A condition on `issues`: nothing but a dependency can keep this one from being ready. */
export const isPlain = `issue_type in ('task', 'bug', 'feature', 'chore') and defer_until is null
  and coalesce(pinned, 0) = 0 and coalesce(ephemeral, 0) = 0`;

interface Edge {
  issue: string;
  other: string;
  type: string;
}

/**
 * Whether each of these open issues is ready. One that only bd can judge, such as an epic's child, is left out.
 * The issues that are `unmerged` block others even if they are closed.
 */
export async function plainReadiness(
  server: Server,
  issues: readonly { id: string; plain: number }[],
  unmerged: readonly string[],
): Promise<Map<string, boolean>> {
  const verdicts = new Map(issues.filter(({ plain }) => Number(plain)).map(({ id }) => [id, true]));
  // No joins: some make Dolt panic.
  const edges = await server.among<Edge>(
    `select issue_id as issue, depends_on_id as other, type from dependencies
      where type not in ('related', 'discovered-from') and issue_id in (?)`,
    issues.map(({ id }) => id),
  );
  const blocking = edges.filter(({ type }) => type === 'blocks');
  const unfinished = await server.among<{ id: string }>(
    "select id from issues where status not in ('closed', 'pinned') and id in (?)",
    blocking.map(({ other }) => other),
  );
  const blockers = new Set([...unfinished.map(({ id }) => id), ...unmerged]);
  for (const { issue, type } of edges) if (type !== 'blocks') verdicts.delete(issue);
  for (const { issue, other } of blocking) if (blockers.has(other)) verdicts.set(issue, false);
  return verdicts;
}
