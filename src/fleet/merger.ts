// One merger per tool: the living desk that has runs of it in the gate. Two would only waste each other's gates.
import type { Db } from '../catalog/schema.ts';
import { readFlights } from './flights.ts';

/** `behind`: no desk is merging, but another has waited longer. */
export async function mergeTurn(tx: Db, desk: string, tool: string): Promise<'ours' | 'taken' | 'behind'> {
  const flights = (await readFlights(tx)).filter(
    (flight) => flight.tool === tool && (flight.desk === desk || flight.leaseLeftMs > 0),
  );
  if (flights.some((flight) => flight.state === 'gating' && flight.desk !== desk)) return 'taken';
  return (flights.find(({ state }) => state === 'submitted')?.desk ?? desk) === desk ? 'ours' : 'behind';
}
