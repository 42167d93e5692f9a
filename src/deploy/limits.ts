/** docs/deploy.md explains each. */
export const deployLimits = {
  /** Files, folders and links in all the different trees of one pin. */
  entries: 1_000_000,
  pinBytes: 400 * 1024 * 1024,
  /** Files that a message names for one tree. */
  namedFiles: 100,
  canaryMs: 5 * 60_000,
  /** Saved trees that pruning leaves for each target. */
  savedTrees: 3,
} as const;
