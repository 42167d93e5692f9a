import { afterAll, beforeAll, beforeEach } from 'vitest';
import { openDesk } from '../support/desk.ts';
import { openFactory } from '../support/factory.ts';
import { Project } from './project.ts';
import { SqlServer } from './sql-server.ts';

/** One server for the tests of a file. It runs at the start of each. */
export function useServer() {
  const server = new SqlServer();
  beforeAll(() => server.create());
  beforeEach(async () => void (server.process ?? (await server.start())));
  afterAll(() => server.remove());
  return server;
}

/** A tool with `tracker = beads` and an empty database, on a desk with no systemd. */
export async function openProject(server, tool = '') {
  const config = `[tool.als]\npath = ~/als\ngate = true\ntracker = beads\n${tool}`;
  const desk = await openDesk({ manager: false, config });
  await desk.repository();
  return new Project(desk, server, await server.createDatabase());
}

/** The same with a factory; the options are those of `openFactory`. */
export async function openBeadsFactory(server, options = {}) {
  const desk = await openFactory({ ...options, tool: 'tracker = beads' });
  return new Project(desk, server, await server.createDatabase());
}
