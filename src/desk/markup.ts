import { printable, withoutPasswords } from '../base/text.ts';

/** Text for a notification's body or a bar's tooltip, which both read markup. */
export function asMarkup(text: string): string {
  return printable(withoutPasswords(text)).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
