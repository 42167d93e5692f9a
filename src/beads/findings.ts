import type { Db } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import type { Context } from '../context.ts';
import type { Finding } from '../idle/finding.ts';

export async function outboxFindings(_tx: Db, _desk: string, _config: Config): Promise<Finding[]> {
  return [];
}

export async function trackerFindings(_context: Context, _config: Config): Promise<Finding[]> {
  return [];
}
