import type { Register } from '../command.ts';

export const registerBeads: Register = () => {};
