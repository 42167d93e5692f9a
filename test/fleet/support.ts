import { claimNote } from '../../src/dispatcher/claim.ts';
import { fileNote } from '../../src/notes/file.ts';
import { insertSession } from '../../src/session/open.ts';

export function fleetConfig(url, name, { tools = ['als'], seats = 4, lease = '1h' } = {}) {
  const sections = tools.map((tool) => `[tool.${tool}]\npath = ~/als\ngate = true`);
  return `[catalog]\nurl = ${url}\nlease = ${lease}\n[desk]\nname = ${name}
[role.builder]\ncommand = true\nseats = ${seats}\n${sections.join('\n')}`;
}

/** Gives a configured machine an open session and no services: the caller plays them. */
export async function simulate(machine) {
  const { context, paths } = machine;
  const [config, catalog] = [context.config(), await context.catalog()];
  await catalog.write((tx) => insertSession(tx, catalog.desk, config, crypto.randomUUID(), Date.now()));
  return Object.assign(machine, {
    config,
    catalog,
    claim: () => claimNote(catalog, paths, config),
    file: async (tool = 'als', after = []) =>
      (await fileNote(context, { tool, kind: 'bug-report', title: 'A fault', after })).id,
  });
}
