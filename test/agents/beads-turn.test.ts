import { expect, test } from 'vitest';
import { Project } from '../beads/project.ts';
import { useServer } from '../beads/support.ts';
import { fileNote, openFactory, untilNote } from '../support/factory.ts';

const server = useServer();

test("a turn has the Beads password, which its log hides, and no job's bd starts a server", async () => {
  const desk = await openFactory({
    agent:
      'echo "with $BEADS_DOLT_PASSWORD"; bd list --all >found && git add found && git commit -m Found; lull report done',
    gate: 'test "$BEADS_DOLT_AUTO_START" = 0',
    tool: 'tracker = beads\nbeads_environment_file = ~/beads.env',
  });
  const als = new Project(desk, server, await server.createDatabase());
  await server.query(`create user keeper identified by 'xyzzy'; grant all on ${als.database}.* to keeper`);
  desk.write('beads.env', 'BEADS_DOLT_PASSWORD=xyzzy\n');
  await desk.json(...als.provision, '--user', 'keeper');
  const { id } = await fileNote(desk, 'Count the issues');
  await desk.json('start');
  await untilNote(desk, id, 'merged');
  expect(desk.read('als/found')).toContain('Count the issues');
  expect((await desk.lull('logs', id)).stdout).toContain('with ***');
  expect((await desk.run('grep', ['-rl', 'xyzzy', desk.paths.state])).stdout).toBe('');
});
