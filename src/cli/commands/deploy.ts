import type { Register } from '../command.ts';

export const registerDeploy: Register = () => {};
