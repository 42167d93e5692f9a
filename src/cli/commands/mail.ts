import { plural } from '../../base/text.ts';
import type { Mail } from '../../mail/mail.ts';
import { print, type Register } from '../command.ts';
import { localTime, paint } from '../format.ts';
import { textOrStdin } from '../input.ts';

function renderMail(mail: Mail[]): string {
  const letters = mail.map(
    ({ at, from, to, state, text }) =>
      `${localTime(at)}  ${paint('bold', `${from} → ${to}`)}  ${state}\n${text.trimEnd().replace(/^/gm, '  ')}`,
  );
  return letters.join('\n') || 'No mail.';
}

export const registerMail: Register = (program, context) => {
  const library = (): Promise<typeof import('../../mail/mail.ts')> => import('../../mail/mail.ts');
  const mail = program.command('mail').description('write to seats and people; all mail is purged at each stop');
  mail
    .command('send <to> <text>')
    .description('send mail to a seat, a goal, a note or a person; "-" reads stdin')
    .action(async (to: string, text: string) => {
      const sent = await (await library()).sendMail(context, to, await textOrStdin('The mail', text));
      print(sent, (letter) => `Sent to ${letter.to}.`);
    });
  mail
    .command('list [to]')
    .description('list the mail, oldest first')
    .action(async (to?: string) => print(await (await library()).listMail(context, to), renderMail));
  mail
    .command('purge')
    .description('delete all mail now')
    .action(async () =>
      print(await (await library()).purgeAllMail(context), ({ purged }) => `${plural(purged, 'mail')} purged.`),
    );
};
