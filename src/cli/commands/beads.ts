import { exitCodes } from '../../base/errors.ts';
import type { GuardOptions } from '../../beads/guard.ts';
import type { ProvisionOptions } from '../../beads/provision.ts';
import { type JsonOption, print, type Register } from '../command.ts';

const renderers = (): Promise<typeof import('../render/beads.ts')> => import('../render/beads.ts');

export const registerBeads: Register = (program, context) => {
  const beads = program.command('beads').description("bind, audit and repair a tool's Beads identity");
  beads
    .command('provision <tool>')
    .description("bind a tool's repository to its server database")
    .option('--host <host>', "the server's host (default: 127.0.0.1)")
    .option('--port <port>', "the server's port")
    .option('--user <user>', 'the user to log in as (default: root)')
    .option('--database <name>', "a database that exists (default: the tool's name)")
    .option('--prefix <prefix>', "what a new database's issue ids begin with (default: the tool's name)")
    .option('--rebind', 'accept a database that does not look like the one that the tool had')
    .action(async (tool: string, { json: _, ...options }: ProvisionOptions & JsonOption) => {
      const { provisionBeads } = await import('../../beads/provision.ts');
      print(await provisionBeads(context, tool, options), (await renderers()).renderProvisioned);
    });
  beads
    .command('doctor [tool]')
    .description('compare every repository, refinery clone and live worktree with its server')
    .action(async (tool: string | undefined) => {
      const audits = await (await import('../../beads/doctor.ts')).auditBeads(context, tool);
      print(audits, (await renderers()).renderAudits);
      if (audits.some(({ findings }) => findings.length > 0)) process.exitCode = exitCodes.failed;
    });
  beads
    .command('repair-identity <tool>')
    .description("copy the server's identity into each clone; a preview without --apply")
    .requiredOption('--from-server', 'the only direction there is: the server is never written to')
    .option('--apply', 'write the changes')
    .action(async (tool: string, options: { apply?: boolean }) => {
      const { repairIdentity } = await import('../../beads/repair.ts');
      print(await repairIdentity(context, tool, options), (await renderers()).renderRepair);
    });
  beads
    .command('migrate-identity <tool>')
    .description('give an identity to a database that has issues and none; a preview without --apply')
    .requiredOption('--id <uuid>', 'the identity to store')
    .option('--apply', 'take a snapshot, store the identity and repair the clones')
    .action(async (tool: string, options: { id: string; apply?: boolean }) => {
      const { migrateIdentity } = await import('../../beads/migrate.ts');
      print(await migrateIdentity(context, tool, options), (await renderers()).renderMigration);
    });
  beads
    .command('guard')
    .description('fail if this repository tracks or stages .beads/metadata.json')
    .option('--install', 'add the ignore rule and the pre-commit hook')
    .option('--since <commit>', 'also fail if a commit after this one brings the file in')
    .action(async (options: GuardOptions) => {
      const { guardRepository } = await import('../../beads/guard.ts');
      const guard = await guardRepository(process.cwd(), { ...options, indexFile: context.env.GIT_INDEX_FILE });
      print(guard, (await renderers()).renderGuard);
      if (!guard.ok) process.exitCode = exitCodes.failed;
    });
  beads
    .command('outbox')
    .description('list what notes still owe to Beads')
    .option('--retry', 'try each now, whatever its backoff')
    .action(async ({ retry }: { retry?: boolean }) => {
      const owed = retry
        ? await (await import('../../beads/linker.ts')).retryOutbox(context)
        : await (await import('../../beads/outbox.ts')).listOutbox(context);
      print(owed, (await renderers()).renderOutbox);
      if (retry && owed.some(({ leased, lastError }) => lastError && !leased)) process.exitCode = exitCodes.failed;
    });
};
