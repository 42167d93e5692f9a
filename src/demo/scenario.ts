// The demo's home: a small repository, a scripted stand-in for an agent, and three notes.
import { join } from 'node:path';
import { writeText } from '../base/files.ts';
import type { Context } from '../context.ts';
import { git } from '../git/git.ts';
import { fileNote } from '../notes/file.ts';
import type { Note } from '../notes/note.ts';

const config = `[idle]
grace = 3s

[desk]
name = demo
actor = you

[role.scripted]
command = "$HOME/scripted-agent"
seats = 2

[tool.words]
path = ~/words
gate = node --test
`;

const agent = `#!/bin/sh
# A script in place of a model: it writes the function that its goal names, with a test.
case $(cat) in
  *'Add shout()'*) name=shout body='text.toUpperCase()' result='HELLO WORLD' ;;
  *'Add slug()'*) name=slug body='text.replaceAll(" ", "-")' result='hello-world' ;;
  *) name=banner body='"* " + require("./shout")(text) + " *"' result='* HELLO WORLD *' ;;
esac
sleep 1
echo "module.exports = (text) => $body;" >"$name.js"
echo "require('node:assert').equal(require('./$name')('hello world'), '$result');" >"$name.test.js"
git add . && git commit --quiet --message "Add $name()"
lull mail send you "$name() is on its way to the refinery"
lull report done "Added $name() with a test"
`;

/** Returns the repository's path. */
export async function furnishHome({ paths }: Context): Promise<string> {
  const repository = join(paths.home, 'words');
  await writeText(paths.config, config);
  await writeText(join(paths.home, 'scripted-agent'), agent, 0o700);
  await writeText(join(paths.home, '.gitconfig'), '[user]\nname = Scripted agent\nemail = demo@example.org\n');
  await writeText(join(repository, 'README.md'), 'Small functions on words.\n');
  const options = { env: { HOME: paths.home, XDG_CONFIG_HOME: paths.configHome } };
  await git(repository, ['init', '--quiet', '--initial-branch=main'], options);
  await git(repository, ['add', '.'], options);
  await git(repository, ['commit', '--quiet', '--message', 'Begin'], options);
  return repository;
}

export async function fileNotes(context: Context): Promise<Note[]> {
  const request = { tool: 'words', kind: 'feature-request' } as const;
  const shout = await fileNote(context, { ...request, title: 'Add shout()' });
  const slug = await fileNote(context, { ...request, title: 'Add slug()' });
  return [shout, slug, await fileNote(context, { ...request, title: 'Add banner(), which shouts', after: [shout.id] })];
}
