import { dirname } from "node:path";
import type { Config, ServerConfig } from "../core/config.ts";
import { CodemodeError } from "../core/errors.ts";
import { shellWord } from "../core/shell.ts";
import type { Content, Entry } from "./content.ts";
import { Findings } from "./findings.ts";
import { nameOfHost } from "./hosts/table.ts";
import type { Place } from "./places.ts";
import { serverOf } from "./servers/server.ts";
import { layerOf } from "./settings/layer.ts";
import { mergeLayers, type RankedLayer } from "./settings/merge.ts";
import type { Scope } from "./variables.ts";

/** Builds a config from its parts. They are added in order, the one that wins first. */
export class Assembly {
  readonly findings = new Findings();
  readonly #servers: ServerConfig[] = [];
  /** Also those that are switched off or faulty: a later file must not stand in for them unnoticed. */
  readonly #defined = new Set<string>();
  readonly #layers: RankedLayer[] = [];
  readonly #withheld: { name: string; file: string; reason: string }[] = [];

  /** Flags and the library's options are taken as they are: no variables are expanded in them. */
  async addOverrides(settings: object, source: string, cwd: string): Promise<void> {
    const scope: Scope = { syntax: "none", folder: cwd, workspace: cwd, findings: this.findings };
    this.#layers.push({ layer: await layerOf(settings, source, scope), isProject: false });
  }

  async add({ entries, settings, faults }: Content, place: Place): Promise<void> {
    await this.#addSettings(settings, place, "braces");
    for (const fault of faults)
      this.findings.problem({ message: `${place.path}: ${fault}`, file: place.path });
    for (const entry of entries) this.#addServer(entry, place);
  }

  /** Of an untrusted file only the restrictions apply, so that an edit to it never lifts them. */
  async withhold({ entries, settings }: Content, place: Place, why: string): Promise<void> {
    const file = place.path;
    const from = place.host ? `--from ${nameOfHost(place.host)} ` : "";
    const reason = `${file} ${why}. Review it by running: codemode trust ${from}${shellWord(place.folder)}`;
    this.#withheld.push(...entries.map(({ name }) => ({ name, file, reason })));
    if (Object.keys(settings).length === 0) return;
    const restrictions = { policy: settings.policy, readOnly: settings.readOnly };
    const isRestricted = await this.#addSettings(restrictions, place, "none").then(
      () => settings.policy !== undefined || settings.readOnly === true,
      () => false,
    );
    const message = `Settings are not loaded${isRestricted ? ", except for their restrictions" : ""}: ${reason}`;
    this.findings.problem({ message, file });
  }

  finish(): Config {
    for (const { name, file, reason } of this.#withheld) {
      const isTaken = this.#defined.has(name);
      const message = `${isTaken ? "Another definition of server" : "Server"} "${name}" is not loaded: ${reason}`;
      this.findings.problem({ message, file, server: isTaken ? undefined : name });
      this.#defined.add(name);
    }
    return { servers: this.#servers, settings: mergeLayers(this.#layers), ...this.findings.summary() };
  }

  async #addSettings(settings: object, place: Place, syntax: Scope["syntax"]): Promise<void> {
    const scope = {
      syntax,
      folder: dirname(place.path),
      workspace: place.workspace,
      findings: this.findings,
    };
    const isProject = place.origin === "project";
    this.#layers.push({ layer: await layerOf(settings, place.path, scope), isProject });
  }

  #addServer(entry: Entry, { path: file, folder, workspace }: Place): void {
    if (this.#defined.has(entry.name)) return;
    this.#defined.add(entry.name);
    try {
      const server = serverOf(entry, { folder, workspace, findings: this.findings });
      if (server) this.#servers.push({ ...server, file });
    } catch (error) {
      if (!(error instanceof CodemodeError)) throw error;
      const message = `Server "${entry.name}" in ${file} is not loaded: ${error.message}`;
      this.findings.problem({ message, file, server: entry.name });
    }
  }
}
