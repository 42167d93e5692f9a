import type { Catalog } from '../catalog/catalog.ts';
import type { Config } from '../config/config.ts';
import type { Context } from '../context.ts';
import type { Look } from './loop.ts';

export type Log = (level: 'info' | 'warn' | 'error', message: string, fields?: object) => void;

export interface ServiceTools {
  context: Context;
  config: Config;
  catalog: Catalog;
  log: Log;
  /** Asks for another look. Catalog writes and changes of watched units do so already. */
  wake: () => void;
}

/**
 * A service prepares itself, and returns its look. It has no shutdown code: SIGTERM ends it wherever it is, as a crash
 * would, and the next one carries on from the catalog.
 */
export type Service = (tools: ServiceTools) => Promise<Look>;
