import { exitCodes } from '../../base/errors.ts';
import { print, type Register, say } from '../command.ts';
import { durationArgument, wholeNumberArgument } from '../input.ts';

type Library = typeof import('../../deploy/deploy.ts') & typeof import('../render/deploy.ts');

async function library(): Promise<Library> {
  return { ...(await import('../../deploy/deploy.ts')), ...(await import('../render/deploy.ts')) };
}

export const registerDeploy: Register = (program, context) => {
  const deploy = program.command('deploy').description('replace trees of files that are in use; restarts nothing');
  deploy
    .command('pin <source> <target...>')
    .description('record the SHA-256 and mode of every file in the candidate and in each target')
    .requiredOption('--out <file>', 'where to write the pin')
    .action(async (source: string, targets: string[], { out }: { out: string }) => {
      const { pinDeployment, renderPin } = await library();
      const pinned = await pinDeployment(context, { source, targets, out, say });
      for (const warning of pinned.warnings) say(`Warning: ${warning}`);
      print(pinned, renderPin);
    });
  deploy
    .command('apply <file>')
    .description('swap every target for the candidate, unless any file has changed since the pin')
    .option('--canary <command>', 'a shell line to run in each installed target; a failure rolls back')
    .option('--canary-timeout <duration>', 'how long it may take (default: 5min)', durationArgument)
    .action(async (file: string, { canary, canaryTimeout }: { canary?: string; canaryTimeout?: number }) => {
      const { applyDeployment, renderDeployment } = await library();
      print(await applyDeployment(context, file, { canary, canaryTimeoutMs: canaryTimeout, say }), renderDeployment);
    });
  deploy
    .command('verify <receipt>')
    .description("check a receipt's targets against their pins, and list what still runs the old files")
    .action(async (receipt: string) => {
      const { verifyDeployment, renderVerification } = await library();
      const verification = verifyDeployment(context, receipt, { say });
      if (!verification.verified) process.exitCode = exitCodes.failed;
      print(verification, renderVerification);
    });
  deploy
    .command('rollback <receipt>')
    .description('restore the saved trees, unless a target has changed since')
    .action(async (receipt: string) => {
      const { rollbackDeployment, renderDeployment } = await library();
      print(await rollbackDeployment(context, receipt, { say }), renderDeployment);
    });
  deploy
    .command('list')
    .description('list the receipts, oldest first')
    .action(async () => {
      const { listDeployments, renderDeployments } = await library();
      print(listDeployments(context), renderDeployments);
    });
  deploy
    .command('prune')
    .description('remove older saved trees; their deployments can then no longer be rolled back')
    .option('--keep <count>', 'how many to leave for each target (default: 3)', wholeNumberArgument)
    .action(async ({ keep }: { keep?: number }) => {
      const { pruneDeployments, renderPruned } = await library();
      print(await pruneDeployments(context, { keep, say }), renderPruned);
    });
};
