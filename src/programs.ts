// Each export is built into a bundle with only the code that it needs, and the launcher picks one by the command line.
// `plain-NAME` runs `lull NAME` with no option but `--json`, `command-NAME` runs it with more words, and `internal-NAME`
// is for the units. `cli` takes the rest.
import { broker } from './broker/service.ts';
import { launchApp } from './cli/actions/launch.ts';
import { showStatus, startFactory, stopFactory } from './cli/actions/lifecycle.ts';
import { allCommands } from './cli/commands/all.ts';
import { registerReport } from './cli/commands/goals.ts';
import { runPlain, runProcess } from './cli/process.ts';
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
const report: Program = () => runCommands(registerReport);

const start: Program = () => runPlain(startFactory);
const status: Program = () => runPlain((context) => showStatus(context));
const stop: Program = () => runPlain((context) => stopFactory(context));
const launch: Program = () => runPlain(launchApp);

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
  launch as 'plain-launch',
  mend as 'internal-mend',
  open as 'internal-open',
  refineryService as 'internal-refinery',
  report as 'command-report',
  seatKeeperService as 'internal-seat-keeper',
  start as 'plain-start',
  status as 'plain-status',
  stop as 'plain-stop',
  watchService as 'internal-idle-watch',
};
