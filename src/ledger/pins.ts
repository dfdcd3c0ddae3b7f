// What the user has accepted of one server's tools, as one text of the vault. Every change reads that text again
// under a lock, so gateways never overwrite each other's pins.
import { join } from "node:path";
import { CodemodeError } from "../core/errors.ts";
import type { Tool } from "../core/source.ts";
import type { Vault } from "../core/store.ts";
import { sha256 } from "../platform/digest.ts";
import { isObject, jsonIn, type JsonObject, stringifyJson } from "../platform/json.ts";
import { userFolders } from "../platform/paths.ts";
import { damagedRecord, readRecord } from "../state/record.ts";

const VERSION = 1;
const STRICTNESS = { read: 0, write: 1, destructive: 2 };

/** A definition is JSON text, and is kept only once `codemode trust` has shown it. */
export interface Pin {
  effect: Tool["effect"];
  definition?: string;
}

export interface Pins {
  byTool: Map<string, Pin>;
  /** Pins were once files, one on each machine. These are the digests of those that have been taken in. */
  files: string[];
  /** Set where these are stricter than the stored ones, or hold more. */
  isAhead: boolean;
}

export class PinStore {
  readonly #vault: Vault;
  readonly #key: string;
  readonly #file: string;

  constructor(vault: Vault, identity: unknown) {
    const digest = sha256(stringifyJson(identity)).slice(0, 32);
    this.#vault = vault;
    this.#key = `pins ${digest}`;
    this.#file = join(userFolders().state, "tools", `${digest}.json`);
  }

  /** The stored pins, made stricter where one of `tools` is. It stores nothing. */
  async read(tools: Tool[]): Promise<Pins> {
    const pins = pinsOf(await this.#vault.read(this.#key));
    this.#takeInFile(pins);
    for (const { name, effect } of tools) tighten(pins, name, { effect });
    return pins;
  }

  /** Stores what `read` gives, with the pins that the user has `accepted` in place of the earlier ones. */
  save(tools: Tool[], accepted: [string, Pin][] = []): Promise<void> {
    return this.#vault.exclusively(this.#key, async () => {
      const { byTool, files } = await this.read(tools);
      const stored = { version: VERSION, tools: Object.fromEntries([...byTool, ...accepted]), files };
      await this.#vault.write(this.#key, stringifyJson(stored));
    });
  }

  #takeInFile(pins: Pins): void {
    const record = readRecord(this.#file, VERSION);
    if (!record) return;
    const digest = sha256(stringifyJson(record)).slice(0, 16);
    if (pins.files.includes(digest)) return;
    const byTool = toolsIn(record);
    if (!byTool) throw damagedRecord(this.#file);
    for (const [name, pin] of byTool) tighten(pins, name, pin);
    pins.files.push(digest);
    pins.isAhead = true;
  }
}

function tighten(pins: Pins, name: string, { effect, definition }: Pin): void {
  const known = pins.byTool.get(name);
  const isStricter = !known || STRICTNESS[effect] > STRICTNESS[known.effect];
  pins.byTool.set(name, {
    effect: isStricter ? effect : known.effect,
    definition: known?.definition ?? definition,
  });
  pins.isAhead ||= isStricter;
}

function pinsOf(text: string | undefined): Pins {
  if (text === undefined) return { byTool: new Map(), files: [], isAhead: false };
  const stored = jsonIn(text);
  const byTool = isObject(stored) && stored.version === VERSION && toolsIn(stored);
  if (byTool) return { byTool, files: stored.files as string[], isAhead: false };
  throw new CodemodeError(
    "store",
    "The stored pins are damaged, or from a newer codemode. Upgrade, or restore the store.",
  );
}

function toolsIn({ tools = {} }: JsonObject): Map<string, Pin> | undefined {
  const isPin = (pin: unknown): boolean => isObject(pin) && Object.hasOwn(STRICTNESS, pin.effect as string);
  if (!isObject(tools) || !Object.values(tools).every(isPin)) return undefined;
  return new Map(Object.entries(tools as unknown as Record<string, Pin>));
}
