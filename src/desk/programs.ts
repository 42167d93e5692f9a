import { accessSync, constants, statSync } from 'node:fs';
import { resolve } from 'node:path';

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The executable that a shell with this `PATH` would run for the name. */
export function findProgram(name: string, searchPath = ''): string | undefined {
  const folders = name.includes('/') ? [''] : searchPath.split(':').filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}
