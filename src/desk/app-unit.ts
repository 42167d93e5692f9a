import type { UnitProperty } from '../systemd/manager.ts';

/** All of an app's unit that does not depend on the command, the folder or the caller's screen. */
export interface AppSetting {
  /** `app-DESKTOP-` */
  unitPrefix: string;
  /** Whether uwsm runs a compositor. */
  underUwsm: boolean;
  properties: UnitProperty[];
  /** `NAME=value` */
  environment: string[];
  searchPath: string;
}

export const compositorUnits = 'wayland-wm@*.service';

/** What ties an app to the caller's screen and seat, which the manager may not know. All else comes from the manager. */
export const sessionNames: readonly string[] = [
  'DISPLAY',
  'WAYLAND_DISPLAY',
  'XAUTHORITY',
  'DESKTOP_STARTUP_ID',
  'XDG_ACTIVATION_TOKEN',
  'XDG_VTNR',
  'XDG_SEAT',
  'XDG_SEAT_PATH',
  'XDG_SESSION_ID',
  'XDG_SESSION_PATH',
];

/** Two parts of this length fit into a unit's name. */
export const namePartLength = 100;

/** A part of a unit's name, escaped as systemd does it. */
export function namePart(text: string): string {
  const escaped = [...Buffer.from(text)].map((byte) => {
    const character = String.fromCharCode(byte);
    return /[\w.:]/.test(character) ? character : `\\x${byte.toString(16).padStart(2, '0')}`;
  });
  return escaped
    .join('')
    .slice(0, namePartLength)
    .replace(/\\(x.?)?$/, '');
}
