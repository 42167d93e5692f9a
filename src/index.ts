export { Context } from './context.ts';
