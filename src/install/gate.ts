import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readText } from '../base/files.ts';
import { readUserFile } from '../config/user-file.ts';

export interface LikelyGate {
  gate: string;
  setup?: string;
}

const nodeLocks: [lock: string, gate: string, setup: string][] = [
  ['pnpm-lock.yaml', 'pnpm test', 'pnpm install --frozen-lockfile'],
  ['yarn.lock', 'yarn test', 'yarn install --frozen-lockfile'],
  ['bun.lock', 'bun run test', 'bun install --frozen-lockfile'],
  ['bun.lockb', 'bun run test', 'bun install --frozen-lockfile'],
  ['package-lock.json', 'npm test', 'npm ci'],
];

/** The first whose file is there, and matches, wins. */
const signs: [file: string, gate: string, pattern?: RegExp][] = [
  ['Makefile', 'make test', /^test\s*:(?!=)/m],
  ['Makefile', 'make check', /^check\s*:(?!=)/m],
  ['justfile', 'just test', /^test\b[^\n=]*:/m],
  ['Cargo.toml', 'cargo test'],
  ['go.mod', 'go test ./...'],
  ['uv.lock', 'uv run pytest', /name = "pytest"/],
  ['poetry.lock', 'poetry install && poetry run pytest', /name = "pytest"/],
  ['pyproject.toml', 'python3 -m pytest', /pytest/],
  ['pytest.ini', 'python3 -m pytest'],
  ['tox.ini', 'tox'],
  ['gradlew', './gradlew check'],
  ['pom.xml', 'mvn --batch-mode verify'],
  ['mix.exs', 'mix deps.get && mix test'],
  ['.rspec', 'bundle install && bundle exec rspec'],
  ['build.zig', 'zig build test'],
];

interface Manifest {
  scripts?: { test?: unknown };
  dependencies?: object;
  devDependencies?: object;
}

function readManifest(folder: string): Manifest | null {
  try {
    return JSON.parse(readUserFile(join(folder, 'package.json')) ?? '');
  } catch {
    // npm could not run its tests either.
    return null;
  }
}

function nodeGate(folder: string): LikelyGate | undefined {
  const { scripts, dependencies, devDependencies } = readManifest(folder) ?? {};
  // "npm init" writes a test script that only fails.
  if (typeof scripts?.test !== 'string' || scripts.test.includes('no test specified')) return undefined;
  const [, gate = 'npm test', setup] = nodeLocks.find(([lock]) => existsSync(join(folder, lock))) ?? [];
  return { gate, setup: setup ?? ((dependencies ?? devDependencies) && 'npm install --no-package-lock') };
}

/** How the repository runs its tests, going by the files at its top. It runs nothing. */
export function likelyGate(folder: string): LikelyGate | undefined {
  const sign = signs.find(([file, , pattern = /^/]) => {
    const text = readText(join(folder, file));
    return text !== undefined && pattern.test(text);
  });
  return nodeGate(folder) ?? (sign && { gate: sign[1] });
}
