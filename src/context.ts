import { type Environment, type Paths, resolvePaths } from './base/paths.ts';
import type { Catalog } from './catalog/catalog.ts';
import type { Config } from './config/config.ts';
import { parseConfig } from './config/parse.ts';
import { readUserFile } from './config/user-file.ts';
import { readSessionFile } from './session/file.ts';
import { Manager } from './systemd/manager.ts';

/** What the library's functions work on: one user's files, manager and catalog, each opened on first use. */
export class Context {
  readonly env: Environment;
  readonly paths: Paths;
  readonly manager: Manager;
  #parsed: { text: string; config: Config } | undefined;
  readonly #catalogs = new Map<string | undefined, Promise<Catalog>>();

  /** How long a catalog that is opened from now on waits for a lock or a connection. */
  patienceMs = 10_000;

  constructor(env: Environment = process.env) {
    this.env = env;
    this.paths = resolvePaths(env);
    this.manager = new Manager(this.paths.runtimeHome);
  }

  parse(text: string): Config {
    if (this.#parsed?.text !== text) this.#parsed = { text, config: parseConfig(text, this.paths) };
    return this.#parsed.config;
  }

  /** lull.ini as it is on disk now. With no such file, every key has its default. */
  fileConfig(): Config {
    return this.parse(readUserFile(this.paths.config) ?? '');
  }

  /** The configuration in force: the one that the factory session started with, or else lull.ini. */
  config(): Config {
    const session = readSessionFile(this.paths);
    return session ? this.parse(session.configText) : this.fileConfig();
  }

  catalog({ url }: Config['catalog'] = this.config().catalog): Promise<Catalog> {
    const catalog =
      this.#catalogs.get(url) ??
      import('./catalog/catalog.ts').then(({ openCatalog }) => openCatalog(this.paths, url, this.patienceMs));
    this.#catalogs.set(url, catalog);
    catalog.catch(() => this.#catalogs.delete(url));
    return catalog;
  }

  async close(): Promise<void> {
    const catalogs = [...this.#catalogs.values()];
    this.#catalogs.clear();
    await Promise.allSettled([
      this.manager.link.close(),
      ...catalogs.map(async (catalog) => (await catalog).driver.close()),
    ]);
  }
}
