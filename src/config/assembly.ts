import { dirname, isAbsolute, join } from "node:path";
import type {
  ApiConfig,
  BarredServer,
  Config,
  ScriptPlace,
  ScriptPlaces,
  ServerConfig,
} from "../core/config.ts";
import { CodemodeError } from "../core/errors.ts";

import { slipsIn } from "./servers/slips.ts";
import { shellWord } from "../platform/shell.ts";
import { type Content, entriesIn, type Entry } from "./content.ts";
import { scopeOf } from "./environment/scope.ts";
import { Findings } from "./findings.ts";
import type { Inheritance } from "./hosts/inherit.ts";
import { hostNameOf } from "./hosts/table.ts";
import type { Place } from "./places.ts";
import { apiOf } from "./servers/api.ts";
import { serverOf } from "./servers/server.ts";
import { layerOf } from "./settings/layer.ts";
import { mergeLayers, type RankedLayer } from "./settings/merge.ts";
import type { Scope } from "./variables.ts";
import { isObject, objectOf } from "../platform/json.ts";
import { userFolders } from "../platform/paths.ts";
import { projectFolders } from "./project.ts";

/** Builds a config from its parts. They are added in order, the one that wins first. */
export class Assembly {
  readonly findings = new Findings();
  #servers: ServerConfig[] = [];
  readonly #apis: ApiConfig[] = [];
  /** Includes disabled and faulty servers, so that a later file's entry of the same name does not silently replace one. */
  readonly #defined = new Set<string>();
  readonly #layers: RankedLayer[] = [];
  readonly #watched: string[] = [];
  readonly #teamFiles: NonNullable<Config["teamFiles"]> = {};
  readonly #barred: BarredServer[] = [];
  /** Variables that the gateway has only for the moved servers that name them. */
  readonly #privateVariables = new Set<string>();
  readonly #withheld: { name: string; file: string; reason: string }[] = [];

  /** Flags and the library's options are taken as they are: no variables are expanded in them. */
  async addOverrides(settings: { apis?: unknown }, source: string, cwd: string): Promise<void> {
    const scope: Scope = { syntax: "none", folder: cwd, workspace: cwd, findings: this.findings };
    this.#layers.push({ layer: await layerOf(withoutApis(settings), source, scope), isProject: false });
    for (const entry of entriesIn(settings.apis)) this.#addApi(entry, source, scope);
  }

  async add({ place, text, entries, settings, faults }: Content): Promise<void> {
    const file = place.path;
    if (isObject(settings.http) && text) this.#teamFiles[file] = { text, http: settings.http };
    const scope = await this.#addSettings(withoutApis(settings), place, "braces");
    for (const fault of faults) this.findings.problem({ message: `${file}: ${fault}`, file });
    const moved = place.isMoved
      ? await (await import("./environment/moved.ts")).MovedServers.at(place, this.findings)
      : undefined;
    for (const name of moved?.privateTo(entries) ?? []) this.#privateVariables.add(name);
    for (const entry of entries) {
      const server = this.#read("Server", entry, file, () =>
        moved ? moved.read(entry) : serverOf(entry, scopeOf(place, this.findings)),
      );
      if (server) this.#servers.push({ ...server, file });
    }
    for (const entry of entriesIn(settings.apis)) this.#addApi(entry, file, scope);
  }

  /** Loads only the restrictions of an untrusted file. Otherwise an edit, which ends trust, would lift its policy. */
  async withhold({ place, entries, settings }: Content, why: string): Promise<void> {
    const file = place.path;
    const from = place.host ? `--from ${hostNameOf(place.host)} ` : "";
    const reason = `${file} ${why}. Review it by running: codemode trust ${from}${shellWord(place.folder)}`;
    this.#withheld.push(
      ...[...entries, ...entriesIn(settings.apis)].map(({ name }) => ({ name, file, reason })),
    );
    if (Object.keys(settings).length === 0) return;
    const { policy, readOnly, pinTools } = settings;
    const { policies } = objectOf(settings.http);
    const restrictions = { policy, readOnly, pinTools, http: policies && { policies } };
    const isValid = await this.#addSettings(restrictions, place, "none").then(
      () => true,
      () => false,
    );
    const isRestricted = isValid && (policy !== undefined || policies !== undefined || readOnly === true);
    const message = `Settings are not loaded${isRestricted ? ", except for their restrictions" : ""}: ${reason}`;
    this.findings.problem({ message, file, ...(!isValid && { dropsRules: true }) });
  }

  /** The servers and APIs that have loaded so far. */
  get loaded(): Pick<ServerConfig, "name" | "file">[] {
    return [...this.#servers, ...this.#apis];
  }

  /** Takes on a host's own rules. Their files are noted, so that an edit is seen. */
  inherit({ host, files, problems, barred }: Inheritance): void {
    const rules = { deny: [], ask: [], allow: [], host, source: `${host.title}'s own settings` };
    if (host.approvesGateway || host.servers.some((server) => server.rules.length > 0))
      this.#layers.push({ layer: { policies: [rules] }, isProject: false });
    this.#watched.push(...files);
    this.#servers = this.#servers.filter(({ name }) => !barred.includes(name));
    for (const name of barred) {
      const reason = `${host.title}'s own settings keep the server "${name}" from being used here.`;
      this.#barred.push({ name, reason: `${reason} Only the user can change that.` });
    }
    for (const problem of problems) this.findings.problem(problem);
  }

  finish({ cwd, strictTrust = false }: { cwd: string; strictTrust?: boolean }, projects: string[]): Config {
    for (const { name, file, reason } of this.#withheld) {
      const isTaken = this.#defined.has(name);
      const message = `${isTaken ? "Another definition of server" : "Server"} "${name}" is not loaded: ${reason}`;
      this.findings.problem({ message, file, server: isTaken ? undefined : name });
      this.#defined.add(name);
    }
    return {
      servers: this.#servers.map((server) => withholding(server, this.#privateVariables)),
      ...(this.#apis.length > 0 && {
        apis: this.#apis.map((api) => withholding(api, this.#privateVariables)),
      }),
      scripts: scriptPlaces(this.#layers, cwd, strictTrust),
      settings: mergeLayers(this.#layers),
      projects,
      watched: this.#watched,
      ...(Object.keys(this.#teamFiles).length > 0 && { teamFiles: this.#teamFiles }),
      ...(this.#barred.length > 0 && { barred: this.#barred }),
      ...this.findings.summary(),
    };
  }

  /** Gives the scope that they were read in. */
  async #addSettings(settings: object, place: Place, syntax: Scope["syntax"]): Promise<Scope> {
    const { path, workspace, origin } = place;
    const scope = { syntax, folder: dirname(path), workspace, findings: this.findings };
    this.#layers.push({ layer: await layerOf(settings, path, scope), isProject: origin === "project" });
    return scope;
  }

  #addApi(entry: Entry, file: string, scope: Scope): void {
    if (this.#servers.some((server) => server.name === entry.name && server.file === file)) {
      const message = `API "${entry.name}" in ${file} is not loaded: a server has that name. Rename one of them.`;
      this.findings.problem({ message, file });
    }
    const api = this.#read("API", entry, file, () => apiOf(entry, scope));
    if (api) this.#apis.push({ ...api, file: isAbsolute(file) ? file : undefined });
  }

  /** Gives nothing for an entry that is defined already, switched off or faulty. A faulty one costs only itself. */
  #read<Normal>(noun: string, entry: Entry, file: string, normalise: () => Normal): Normal | undefined {
    if (this.#defined.has(entry.name)) return undefined;
    this.#defined.add(entry.name);
    const subject = `${noun} "${entry.name}" in ${file}`;
    try {
      const normal = normalise();
      for (const slip of normal ? slipsIn(entry) : [entry.whyOff ?? []].flat())
        this.findings.problem({ message: `${subject}: ${slip}`, file });
      return normal;
    } catch (error) {
      if (!(error instanceof CodemodeError)) throw error;
      const message = `${subject} is not loaded: ${error.message}`;
      this.findings.problem({ message, file, server: entry.name });
      return undefined;
    }
  }
}

/** A moved server has its own list. */
function withholding<Own extends ServerConfig | ApiConfig>(entry: Own, withheld: Set<string>): Own {
  return withheld.size === 0 ? entry : { ...entry, transport: { withheld, ...entry.transport } };
}

/** An `apis` that is no object stays, for the check of the settings to refuse. */
function withoutApis(settings: { apis?: unknown }): object {
  return isObject(settings.apis) ? { ...settings, apis: undefined } : settings;
}

/** The folders that the layers list, or else the project's and the user's. A listed file adds to those. */
function scriptPlaces(layers: RankedLayer[], cwd: string, strictTrust: boolean): ScriptPlaces {
  // Trust in a project's config does not cover the scripts that it names.
  const placeOf = (path: string, isProject: boolean): ScriptPlace => ({
    path,
    needsTrust: isProject ? (strictTrust ? "always" : "if tracked") : "never",
  });
  const listed = layers.flatMap(({ layer, isProject }) =>
    (layer.scripts ?? []).map((path) => placeOf(path, isProject)),
  );
  const folder = listed.find(({ path }) => !path.endsWith(".py"));
  if (folder || layers.some(({ layer }) => layer.scripts?.length === 0))
    return { places: listed, saveTo: folder };
  const saveTo = placeOf(join(userFolders().config, "scripts"), false);
  const ofProject = projectFolders(cwd).map((root) => placeOf(join(root, ".codemode", "scripts"), true));
  return { places: [...listed, ...ofProject, saveTo], saveTo };
}
