import type { Db } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import type { Finding } from '../idle/finding.ts';

export async function fleetFindings(_tx: Db, _desk: string, _config: Config): Promise<Finding[]> {
  return [];
}
