import { exitCodes } from '../../base/errors.ts';
import { print, type Register } from '../command.ts';

export const registerDoctor: Register = (program, context) => {
  program
    .command('doctor')
    .description('check the manager, the install, the identity, the agents and the catalog')
    .option('--fix', 'mend what can be mended without loss; starts nothing')
    .action(async (options: { fix?: boolean }) => {
      const diagnoses = await (await import('../../doctor/doctor.ts')).doctor(context, options);
      if (diagnoses.some(({ level }) => level === 'problem')) process.exitCode = exitCodes.failed;
      print(diagnoses, (await import('../render/doctor.ts')).renderDiagnoses);
    });
};
