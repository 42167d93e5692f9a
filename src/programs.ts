// Each export is built into a bundle with only the code that it needs. The launcher picks one by the first word of the
// command line, or by `internal NAME` for what the units run. `cli` takes every other command.
import { broker } from './broker/service.ts';
import { allCommands } from './cli/commands/all.ts';
import { registerLaunch } from './cli/commands/desk.ts';
import { registerReport } from './cli/commands/goals.ts';
import { registerStart, registerStatus, registerStop } from './cli/commands/lifecycle.ts';
import { runProcess } from './cli/process.ts';
import { runCommands } from './cli/program.ts';
import { dispatcher } from './dispatcher/service.ts';
import { esps } from './esps/service.ts';
import { idleWatch } from './idle/watch.ts';
import { refinery } from './refinery/service.ts';
import { seatKeeper } from './seat-keeper/service.ts';
import { runService } from './service/run.ts';
import { closeStep, mendStep, openStep } from './session/steps.ts';

type Program = () => Promise<void>;

export const cli: Program = () => runCommands(allCommands);
export const start: Program = () => runCommands(registerStart);
export const status: Program = () => runCommands(registerStatus);
export const stop: Program = () => runCommands(registerStop);
export const launch: Program = () => runCommands(registerLaunch);
export const report: Program = () => runCommands(registerReport);

const open: Program = () => runProcess(openStep);
const close: Program = () => runProcess(closeStep);
const mend: Program = () => runProcess(mendStep);
const job: Program = async () => void (await import('./jobs/main.ts'));
const espsService: Program = () => runProcess((context) => runService(context, 'esps', esps));
const brokerService: Program = () => runProcess((context) => runService(context, 'broker', broker));
const dispatcherService: Program = () => runProcess((context) => runService(context, 'dispatcher', dispatcher));
const refineryService: Program = () => runProcess((context) => runService(context, 'refinery', refinery));
const seatKeeperService: Program = () => runProcess((context) => runService(context, 'seat-keeper', seatKeeper));
const watchService: Program = () => runProcess((context) => runService(context, 'idle-watch', idleWatch));

export {
  brokerService as 'internal-broker',
  close as 'internal-close',
  dispatcherService as 'internal-dispatcher',
  espsService as 'internal-esps',
  job as 'internal-job',
  mend as 'internal-mend',
  open as 'internal-open',
  refineryService as 'internal-refinery',
  seatKeeperService as 'internal-seat-keeper',
  watchService as 'internal-idle-watch',
};
