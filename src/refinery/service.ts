import type { Service } from '../service/service.ts';

export const refinery: Service = async () => async () => undefined;
