// The idle watch: weighs the evidence, runs the grace period, and sees every recorded stop through.
import { now } from '../base/time.ts';
import type { Context } from '../context.ts';
import { soonest } from '../service/loop.ts';
import type { Service } from '../service/service.ts';
import { carryOutStop, recordStop } from '../session/record-stop.ts';
import { noteActivity } from '../session/row.ts';
import { daemonCall } from '../systemd/bus.ts';
import { nameOwnerRule } from '../systemd/link.ts';
import { isDown } from '../systemd/manager.ts';
import { jobKindOf, serviceUnit } from '../systemd/names.ts';
import { attention } from './attention.ts';
import { decide } from './decide.ts';
import { suspendInhibitor } from './inhibit.ts';
import { Observer } from './observer.ts';
import { takeSnapshot, type Work } from './snapshot.ts';
import { dueStop, recordSighting } from './step.ts';

/** For a catalog that is down, and for a hold whose `lull hold` was killed: neither can signal. */
const blindPollMs = 1000;

/** Returns a function that has the bus signal each hold's end. It says whether there is a hold that the bus cannot see. */
function holdWatcher({ manager: { link } }: Context): (holds: Work['holds']) => Promise<boolean> {
  let rules: string[] = [];
  return async (holds) => {
    const names = holds.map(({ bus_name }) => bus_name ?? ':0.0');
    const old = rules;
    rules = names.map(nameOwnerRule);
    await Promise.all([
      link.match(rules),
      ...old.filter((rule) => !rules.includes(rule)).map((rule) => link.unmatch(rule)),
    ]);
    const owners = await Promise.all(names.map((name) => link.call<[boolean]>(daemonCall('NameHasOwner', 's', name))));
    return owners.some(([connected]) => !connected);
  };
}

export const idleWatch: Service = async (tools) => {
  const { context, config, catalog, log } = tools;
  // This is the one service that cannot be replaced, and that no factory runs without.
  if (config.catalog.url) await (await import('../fleet/duties.ts')).startFleetDuties(tools);
  const observer = new Observer(context);
  const tell = attention(tools);
  const inhibit = suspendInhibitor();
  const watchHolds = holdWatcher(context);
  // Whatever happened while no watch ran, or while the catalog was down, was not seen to be idle.
  let wasBlind = true;

  return async () => {
    const outside = await observer.look(config);
    if (outside.phase !== 'on') return undefined;
    const snapshot = await takeSnapshot(context, config, outside);
    const decision = decide(snapshot, config, now());
    const tellMs = tell(decision);
    inhibit([...outside.units.values()].some((unit) => jobKindOf(unit.name) && !isDown(unit)));
    if (!('floor' in snapshot)) {
      wasBlind = true;
      return blindPollMs;
    }

    const { session } = snapshot.floor;
    if (session?.state === 'stopping') {
      await carryOutStop(context, session.id);
      return undefined;
    }
    if (wasBlind) {
      await catalog.write((tx) => noteActivity(tx, catalog.desk));
      wasBlind = false;
      return 0;
    }
    if (await recordSighting(catalog, snapshot, decision)) return 0;
    // Stopping its unit is the only way to keep a replaced eSPS from prompting.
    if (session?.state === 'draining' && config.services.has('esps')) await context.manager.stop(serviceUnit('esps'));

    const request = dueStop(snapshot, config);
    if (request) {
      const last = await observer.look(config, { fresh: true });
      if (!(await recordStop(context, config, catalog, last, request)))
        log('info', `stopping: ${session?.reason ?? request.reason}`);
      return 0;
    }
    const holdsMs = (await watchHolds(snapshot.holds)) ? blindPollMs : undefined;
    const recheckMs = soonest(...decision.blockers.map((finding) => finding.recheckMs));
    return soonest(decision.grace?.leftMs, observer.nextPollMs(config), tellMs, holdsMs, recheckMs);
  };
};
