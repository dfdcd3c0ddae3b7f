import { dirname, isAbsolute } from "node:path";
import type { ApiConfig, Config, ServerConfig } from "../core/config.ts";
import { CodemodeError } from "../core/errors.ts";
import type { PolicyRules } from "../core/settings.ts";
import { slipsIn } from "./servers/slips.ts";
import { shellWord } from "../platform/shell.ts";
import type { Content, Entry } from "./content.ts";
import { Findings } from "./findings.ts";
import { COMMON_DIALECT, nameOfHost } from "./hosts/table.ts";
import type { Place } from "./places.ts";
import { apiOf } from "./servers/api.ts";
import { serverOf } from "./servers/server.ts";
import { layerOf } from "./settings/layer.ts";
import { mergeLayers, type RankedLayer } from "./settings/merge.ts";
import type { Scope } from "./variables.ts";
import { isObject } from "../platform/json.ts";
import { scriptPlaces } from "./scripts.ts";

/** Builds a config from its parts. They are added in order, the one that wins first. */
export class Assembly {
  readonly findings = new Findings();
  readonly #servers: ServerConfig[] = [];
  readonly #apis: ApiConfig[] = [];
  /** Includes disabled and faulty servers, so that a later file's entry of the same name does not silently replace one. */
  readonly #defined = new Set<string>();
  readonly #layers: RankedLayer[] = [];
  readonly #watched: string[] = [];
  readonly #withheld: { name: string; file: string; reason: string }[] = [];

  /** Flags and the library's options are taken as they are: no variables are expanded in them. */
  async addOverrides(settings: object, source: string, cwd: string): Promise<void> {
    const scope: Scope = { syntax: "none", folder: cwd, workspace: cwd, findings: this.findings };
    this.#layers.push({ layer: await layerOf(withoutApis(settings), source, scope), isProject: false });
    for (const entry of apiEntries(settings)) this.#addApi(entry, source, scope);
  }

  async add({ entries, settings, faults }: Content, place: Place): Promise<void> {
    await this.#addSettings(withoutApis(settings), place, "braces");
    for (const fault of faults)
      this.findings.problem({ message: `${place.path}: ${fault}`, file: place.path });
    for (const entry of entries) this.#addServer(entry, place);
    for (const entry of apiEntries(settings)) this.#addApi(entry, place.path, this.#scopeOf(place, "braces"));
  }

  /** Loads only the restrictions of an untrusted file. Otherwise an edit, which ends trust, would lift its policy. */
  async withhold({ entries, settings }: Content, place: Place, why: string): Promise<void> {
    const file = place.path;
    const from = place.host ? `--from ${nameOfHost(place.host)} ` : "";
    const reason = `${file} ${why}. Review it by running: codemode trust ${from}${shellWord(place.folder)}`;
    this.#withheld.push(...[...entries, ...apiEntries(settings)].map(({ name }) => ({ name, file, reason })));
    if (Object.keys(settings).length === 0) return;
    const { policy, readOnly, pinTools } = settings;
    const restrictions = { policy, readOnly, pinTools };
    const isRestricted = await this.#addSettings(restrictions, place, "none").then(
      () => settings.policy !== undefined || settings.readOnly === true,
      () => false,
    );
    const message = `Settings are not loaded${isRestricted ? ", except for their restrictions" : ""}: ${reason}`;
    this.findings.problem({ message, file });
  }

  /** Takes on a host's own rules. Their files are noted, so that an edit is seen. */
  inherit({ rules, files }: { rules: PolicyRules; files: string[] }): void {
    if (rules.deny.length + rules.ask.length > 0)
      this.#layers.push({ layer: { policies: [rules] }, isProject: false });
    this.#watched.push(...files);
  }

  finish(cwd: string, strictTrust = false): Omit<Config, "projects"> {
    for (const { name, file, reason } of this.#withheld) {
      const isTaken = this.#defined.has(name);
      const message = `${isTaken ? "Another definition of server" : "Server"} "${name}" is not loaded: ${reason}`;
      this.findings.problem({ message, file, server: isTaken ? undefined : name });
      this.#defined.add(name);
    }
    return {
      servers: this.#servers,
      ...(this.#apis.length > 0 && { apis: this.#apis }),
      scripts: scriptPlaces(this.#layers, cwd, strictTrust),
      settings: mergeLayers(this.#layers),
      watched: this.#watched,
      ...this.findings.summary(),
    };
  }

  #scopeOf({ path, workspace }: Place, syntax: Scope["syntax"]): Scope {
    return { syntax, folder: dirname(path), workspace, findings: this.findings };
  }

  async #addSettings(settings: object, place: Place, syntax: Scope["syntax"]): Promise<void> {
    const layer = await layerOf(settings, place.path, this.#scopeOf(place, syntax));
    this.#layers.push({ layer, isProject: place.origin === "project" });
  }

  #addServer(entry: Entry, { path: file, folder, workspace }: Place): void {
    this.#addEntry("Server", entry, file, () => {
      const server = serverOf(entry, { folder, workspace, findings: this.findings });
      if (server) this.#servers.push({ ...server, file });
      return server;
    });
  }

  #addApi(entry: Entry, file: string, scope: Scope): void {
    if (this.#servers.some((server) => server.name === entry.name && server.file === file)) {
      const message = `API "${entry.name}" in ${file} is not loaded: a server has that name. Rename one of them.`;
      this.findings.problem({ message, file });
    }
    this.#addEntry("API", entry, file, () => {
      const api = apiOf(entry, scope);
      if (api) this.#apis.push({ ...api, file: isAbsolute(file) ? file : undefined });
      return api;
    });
  }

  /** A faulty entry costs only itself. `add` gives nothing for one that is switched off. */
  #addEntry(noun: string, entry: Entry, file: string, add: () => object | undefined): void {
    if (this.#defined.has(entry.name)) return;
    this.#defined.add(entry.name);
    const subject = `${noun} "${entry.name}" in ${file}`;
    try {
      for (const slip of add() ? slipsIn(entry) : [entry.whyOff ?? []].flat())
        this.findings.problem({ message: `${subject}: ${slip}`, file });
    } catch (error) {
      if (!(error instanceof CodemodeError)) throw error;
      this.findings.problem({
        message: `${subject} is not loaded: ${error.message}`,
        file,
        server: entry.name,
      });
    }
  }
}

function apiEntries({ apis }: { apis?: unknown }): Entry[] {
  const entries = Object.entries(isObject(apis) ? apis : {});
  return entries.map(([name, value]) => ({ name, value, dialect: COMMON_DIALECT }));
}

/** An `apis` that is no object stays, for the check of the settings to refuse. */
function withoutApis(settings: { apis?: unknown }): object {
  return isObject(settings.apis) ? { ...settings, apis: undefined } : settings;
}
