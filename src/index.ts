// The library: what the commands call. Each function takes a Context first, and returns what `--json` prints.
export { exitCodes, LullError } from './base/errors.ts';
export { auditBeads, type CloneAudit } from './beads/doctor.ts';
export { guardRepository } from './beads/guard.ts';
export { retryOutbox } from './beads/linker.ts';
export { migrateIdentity } from './beads/migrate.ts';
export { listOutbox, type OwedLink } from './beads/outbox.ts';
export { provisionBeads } from './beads/provision.ts';
export { repairIdentity } from './beads/repair.ts';
export { exportCatalog } from './catalog/export.ts';
export { importCatalog } from './catalog/import.ts';
export type { Config } from './config/config.ts';
export { Context } from './context.ts';
export {
  applyDeployment,
  listDeployments,
  pinDeployment,
  pruneDeployments,
  rollbackDeployment,
  verifyDeployment,
} from './deploy/deploy.ts';
export { applyDesk, clearDesk } from './desk/apply.ts';
export { launch } from './desk/launch.ts';
export { showDesk } from './desk/show.ts';
export { type Diagnosis, doctor } from './doctor/doctor.ts';
export { switchEsps } from './esps/switch.ts';
export { type FleetStatus, fleetStatus } from './fleet/status.ts';
export { clearGoal, pauseGoal, resumeGoal, setGoal, showGoal } from './goals/goals.ts';
export { goalPages } from './goals/list.ts';
export type { Report } from './goals/machine.ts';
export { report } from './goals/report.ts';
export type { GoalDetails, GoalView } from './goals/view.ts';
export { type Hold, takeHold } from './holds/hold.ts';
export type { StopMode } from './idle/decide.ts';
export type { Evidence, Item } from './idle/evidence.ts';
export { init } from './install/init.ts';
export { install, uninstall } from './install/install.ts';
export { followLogs, type LogLine, readLogs } from './logs/logs.ts';
export { listMail, type Mail, purgeAllMail, sendMail } from './mail/mail.ts';
export { closeNote, orderNote, retryNote, setPriority } from './notes/change.ts';
export { addNote, fileNote, type NoteRequest } from './notes/file.ts';
export type { Note } from './notes/note.ts';
export { listNotes, type NoteDetails, type NoteFilter, notePages, showNote } from './notes/query.ts';
export { type AuditRecord, type Receipt, readAudit } from './session/audit.ts';
export { type Started, start } from './session/start.ts';
export { type Stopped, stop } from './session/stop.ts';
export { type DryRun, dryRunStop, type Status, status } from './status/status.ts';
export { watchStatus } from './status/watch.ts';
export { readUsage, type UsageReport } from './usage/usage.ts';
