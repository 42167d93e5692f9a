import { join } from 'node:path';
import { shellWord } from '../base/text.ts';
import type { ManagedFile } from './managed-files.ts';
import type { LullWords } from './record.ts';

/** A `lull` command for a folder on `PATH`, bound to one Node and one lull. */
export function commandFile(folder: string, [node, script]: LullWords): ManagedFile {
  const text = `#!/bin/sh
lull_node=${shellWord(node)}
# If nvm or mise has removed that Node, "lull doctor" must still run.
[ -x "$lull_node" ] || lull_node=node
exec "$lull_node" ${shellWord(script)} "$@"
`;
  return { path: join(folder, 'lull'), text, mode: 0o755 };
}
