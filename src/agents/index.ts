import type { AdapterName } from '../config/config.ts';
import type { Adapter } from './adapter.ts';
import { claude } from './claude.ts';
import { codex } from './codex.ts';
import { pi } from './pi.ts';

const command: Adapter = {
  launch: ({ role }) => ({ argv: ['/bin/sh', '-c', [role.command, role.args].filter(Boolean).join(' ')] }),
};

export const adapters: Record<AdapterName, Adapter> = { command, claude, codex, pi };
