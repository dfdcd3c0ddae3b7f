// Turns the files of saved scripts into tools. A file is parsed, never run, and the outcome is cached by its stamp.
// A call gives only text whose hash is the one that was listed, and trusted where it had to be.
import type { ScriptPlace } from "../../core/config.ts";
import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { isObject, jsonIn, type JsonObject, listOf, objectOf, stringifyJson } from "../../platform/json.ts";
import { entryOf } from "../../platform/maps.ts";
import { version } from "../../platform/paths.ts";
import type { Listing, Tool, ToolResult } from "../../core/source.ts";
import { isTracked } from "../../state/git.ts";
import { trustedFingerprint } from "../../state/trust.ts";
import type { SourceContext } from "../kind.ts";
import { CacheFile } from "../cache-files.ts";
import type { ScriptFile } from "./files.ts";
import { readScriptFile } from "./library.ts";
import { askPython } from "../../sandbox/task.ts";

const VERSION = 1;

/** `outline` has the description and the schemas, or else a `refusal`. */
type Entry = { stamp: string; hash: string; outline?: JsonObject };

export class Shelf {
  readonly #server: string;
  readonly #context: SourceContext;
  readonly #cache: CacheFile;
  /** By path. */
  #entries: Record<string, Entry>;
  /** An unchanged script keeps its tool, which keys other caches. */
  readonly #tools = new WeakMap<Entry, Tool>();
  readonly #files = new WeakMap<Tool, ScriptFile>();

  constructor(server: string, places: ScriptPlace[], context: SourceContext) {
    this.#server = server;
    this.#context = context;
    this.#cache = new CacheFile("scripts", [version, VERSION, places.map(({ path }) => path)], context.log);
    this.#entries = objectOf(jsonIn(this.#cache.read())) as Record<string, Entry>;
  }

  async list(files: ScriptFile[]): Promise<Listing> {
    const refused = new Map<string, string>();
    const refuse = ({ name, path }: ScriptFile, why: string): void =>
      void refused.set(name, `${this.#server}.${name} (${path}) cannot be used: ${why.replace(/\.$/, "")}.`);
    const guarded = await guardedPlaces(files);
    const entries: Record<string, Entry> = {};
    const unread: [Entry, string][] = [];
    for (const file of files) {
      try {
        const known = this.#entries[file.path];
        const read = known?.stamp === file.stamp && known.outline ? undefined : readScriptFile(file);
        const entry = read ? { stamp: file.stamp, hash: read.hash } : known!;
        if (guarded.has(file.place) && trustedFingerprint(file.path) !== entry.hash)
          throw new Error("it is not trusted as it is now. Review it by running: codemode trust");
        if (read) unread.push([entry, read.text]);
        entries[file.path] = entry;
      } catch (error) {
        refuse(file, messageOf(error));
      }
    }
    if (unread.length > 0) await this.#outline(unread, entries);
    this.#entries = entries;

    const tools = files.flatMap((file) => {
      const entry = entries[file.path];
      if (entry && isObject(entry.outline?.inputSchema))
        return entryOf(this.#tools, entry, () => this.#toolOf(file, entry));
      if (entry) refuse(file, stringOf(entry.outline?.refusal));
      return [];
    });
    return { tools, prompts: [], cached: false, ...(refused.size > 0 && { refused }) };
  }

  call(tool: Tool, args: JsonObject): ToolResult {
    const { text, hash } = readScriptFile(this.#files.get(tool)!);
    if (hash === tool.script) return { content: [], structuredContent: { source: text, arguments: args } };
    const message = `${this.#server}.${tool.name} was edited just as it was called, and did not run. Call it again.`;
    throw new CodemodeError("upstream", message, { mayHaveRun: false });
  }

  async #outline(unread: [Entry, string][], entries: Record<string, Entry>): Promise<void> {
    const { pool } = this.#context;
    const ask = async (some: [Entry, string][]): Promise<void> => {
      const outlines = await askPython(pool, this.#context.config().settings, {
        outline: some.map(([, text]) => text),
      });
      some.forEach(([entry], index) => (entry.outline = objectOf(listOf(outlines)[index])));
    };
    // A file can be nested so deep that it ends the sandbox. Halving finds it, so that it costs only itself.
    const askInHalves = (some: [Entry, string][]): Promise<unknown> =>
      ask(some).catch(async (error: unknown) => {
        this.#context.signal.throwIfAborted();
        await askPython(pool, this.#context.config().settings, { outline: [] });
        if (some.length === 1) return void (some[0]![0].outline = { refusal: messageOf(error) });
        await askInHalves(some.slice(0, some.length >> 1));
        await askInHalves(some.slice(some.length >> 1));
      });
    await askInHalves(unread);
    this.#cache.write(stringifyJson(entries));
  }

  #toolOf(file: ScriptFile, { hash, outline = {} }: Entry): Tool {
    const tool: Tool = {
      server: this.#server,
      name: file.name,
      description: stringOf(outline.description),
      inputSchema: objectOf(outline.inputSchema),
      ...(isObject(outline.outputSchema) && { outputSchema: outline.outputSchema }),
      // Giving its source changes nothing. The calls that it then makes pass the gate one by one.
      effect: "read",
      parallel: true,
      // A retry must run the script as it is now, since the user may have mended it.
      repeatable: true,
      script: hash,
    };
    this.#files.set(tool, file);
    return tool;
  }
}

/** The places whose scripts need trust. One that git tracks any part of may have come with a clone. */
async function guardedPlaces(files: ScriptFile[]): Promise<Set<ScriptPlace>> {
  const guarded = new Set<ScriptPlace>();
  for (const place of new Set(files.map((file) => file.place))) {
    const { needsTrust, path } = place;
    if (needsTrust === "always" || (needsTrust === "if tracked" && (await isTracked(path))))
      guarded.add(place);
  }
  return guarded;
}

function stringOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}
