import type { Register } from '../command.ts';

export const registerAgents: Register = () => {};
