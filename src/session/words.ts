// What a command and a menu entry both say.

export function startedText({ already }: { already: boolean }): string {
  return already ? 'The factory is on already.' : 'The factory is on. It stops itself when nothing is left to do.';
}

export function stoppedText({ already }: { already: boolean }): string {
  return already ? 'The factory is off already.' : 'The factory is off.';
}
