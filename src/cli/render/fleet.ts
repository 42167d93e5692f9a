import type { Context } from '../../context.ts';

export async function printFleet(_context: Context): Promise<void> {}
