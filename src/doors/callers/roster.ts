// Which gateway has let which name in, and how. All gateways of one machine user share a SQLite store, and a config
// says nothing of the names that it once had. Only these notes tell a removed caller from another gateway's.
import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { Config } from "../../core/config.ts";
import { hasAuthentication } from "../../core/settings.ts";
import type { Vault } from "../../core/store.ts";
import type { RunStore } from "../../ledger/store.ts";
import { sha256 } from "../../platform/digest.ts";
import type { WorkspaceHome } from "../../services/files/workspace-folders.ts";

const VERSION = 1;
const PREFIX = "caller ";

/** What one gateway knows of one name. */
export interface Note {
  caller: string;
  /** The path of the gateway's config. It is empty in PostgreSQL, whose gateways are replicas of one another. */
  gateway: string;
  entry: "token" | "jwt" | "token removed";
  /** In milliseconds since 1970. */
  seenAt?: number;
  /** Everywhere that the gateway has kept workspaces while it knew the name. */
  homes: WorkspaceHome[];
}

/** How a name gets into this gateway. "elsewhere" is a caller of another gateway alone. */
export type AccessKind = "token" | "jwt" | "removed" | "elsewhere" | "unknown";

export class Roster {
  readonly #config: Config;
  readonly #vault: Vault;
  readonly gateway: string;

  constructor(config: Config, store: RunStore) {
    const file = config.files.find(({ state }) => state === "loaded");
    this.#config = config;
    this.#vault = store.lastingVault;
    this.gateway = store.kind === "remote" ? "" : (file?.path ?? config.projects.at(-1)!);
  }

  /** Those of every gateway. */
  async notes(): Promise<Note[]> {
    const stored = (await this.#vault.entries(PREFIX)).map(([, text]) => JSON.parse(text));
    return stored.flatMap(({ version, ...note }) => (version === VERSION ? note : []));
  }

  isOwn(note: Note): boolean {
    return note.gateway === this.gateway;
  }

  /** Whether another gateway, whose config is still there, let the name in when it last ran. */
  isInUseElsewhere(note: Note): boolean {
    return !this.isOwn(note) && note.entry !== "token removed" && existsSync(note.gateway);
  }

  /** `notes` are those of this name. */
  accessOf(caller: string, notes: Note[]): AccessKind {
    const { http } = this.#config.settings;
    const own = notes.find((note) => this.isOwn(note));
    if (Object.hasOwn(http.tokens, caller)) return "token";
    if (own) return own.entry === "jwt" && http.jwt ? "jwt" : "removed";
    if (notes.some((note) => this.isInUseElsewhere(note))) return "elsewhere";
    if (http.jwt) return "jwt";
    return hasAuthentication(http) ? "removed" : "unknown";
  }

  /** A quick check, which spares most gateways with JWTs or with no named callers a whole inventory. */
  async mayHaveRemoved(): Promise<boolean> {
    const { http } = this.#config.settings;
    if (hasAuthentication(http) && !http.jwt) return true;
    return (await this.notes()).some((note) => this.accessOf(note.caller, [note]) === "removed");
  }

  /** An edit can give a gateway another first config file. The notes that it made under the earlier one move along. */
  async takeOver(earlier: string): Promise<void> {
    if (earlier === this.gateway) return;
    for (const note of (await this.notes()).filter(({ gateway }) => gateway === earlier)) {
      await this.#write({ ...note, gateway: this.gateway });
      await this.#vault.take(keyOf(note));
    }
  }

  /** Notes which names have a token now, and which have lost theirs. */
  async noteTokens(): Promise<void> {
    const { tokens } = this.#config.settings.http;
    const own = (await this.notes()).filter((note) => this.isOwn(note));
    const byName = new Map(own.map((note) => [note.caller, note]));
    for (const caller of Object.keys(tokens))
      await this.#save(caller, byName.get(caller), { entry: "token" });
    for (const note of own) {
      const hasLost = note.entry === "token" && !Object.hasOwn(tokens, note.caller);
      if (hasLost) await this.#save(note.caller, note, { entry: "token removed" });
    }
  }

  async noteSeen(caller: string): Promise<void> {
    const text = await this.#vault.read(keyOf({ caller, gateway: this.gateway }));
    const entry = Object.hasOwn(this.#config.settings.http.tokens, caller) ? "token" : "jwt";
    await this.#save(caller, text === undefined ? undefined : JSON.parse(text), {
      entry,
      seenAt: Date.now(),
    });
  }

  /** A name that still has its token keeps a bare note, so that the later loss of that token is noticed. */
  async drop(note: Note): Promise<void> {
    if (this.isInUseElsewhere(note)) return;
    await this.#vault.take(keyOf(note));
    if (this.isOwn(note) && this.accessOf(note.caller, []) === "token")
      await this.#write({ ...note, entry: "token", seenAt: undefined });
  }

  async #save(caller: string, before: Note | undefined, news: Pick<Note, "entry" | "seenAt">): Promise<void> {
    const home = homeOf(this.#config);
    const known = before?.homes ?? [];
    const homes = known.some((each) => isDeepStrictEqual(each, home)) ? known : [...known, home];
    const note = { ...before, caller, gateway: this.gateway, homes, ...news };
    if (!isDeepStrictEqual(note, before)) await this.#write(note);
  }

  #write(note: Note): Promise<void> {
    return this.#vault.write(keyOf(note), JSON.stringify({ version: VERSION, ...note }));
  }
}

export function homeOf({ settings: { outputDir }, projects }: Config): WorkspaceHome {
  return outputDir ? { outputDir, projects } : { projects };
}

function keyOf({ caller, gateway }: Pick<Note, "caller" | "gateway">): string {
  return PREFIX + sha256(JSON.stringify([caller, gateway]));
}
