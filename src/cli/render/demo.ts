import type { Context } from '../../context.ts';

export async function showDemo(_context: Context): Promise<void> {}
