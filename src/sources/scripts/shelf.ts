// Turns the files of saved scripts into tools. A file is parsed, never run, and the outcome is cached by its stamp.
// A call gives only text whose hash is the one that was listed, and trusted where it had to be.
import type { ScriptPlace } from "../../core/config.ts";
import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import {
  isObject,
  jsonIn,
  type JsonObject,
  listOf,
  objectOf,
  stringifyJson,
  stringOf,
} from "../../platform/json.ts";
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

export interface Shelf {
  list(files: ScriptFile[]): Promise<Listing>;
  call(tool: Tool, args: JsonObject): ToolResult;
}

export function shelfOf(server: string, places: ScriptPlace[], context: SourceContext): Shelf {
  const key = [version, VERSION, places.map(({ path }) => path)];
  const cache = new CacheFile("scripts", key, context.log, context.caller);
  let byPath = objectOf(jsonIn(cache.read())) as Record<string, Entry>;
  /** An unchanged script keeps its tool, which keys other caches. */
  const toolsByEntry = new WeakMap<Entry, Tool>();
  const filesByTool = new WeakMap<Tool, ScriptFile>();

  async function list(files: ScriptFile[]): Promise<Listing> {
    const refused = new Map<string, string>();
    const refuse = ({ name, path }: ScriptFile, why: string): void =>
      void refused.set(name, `${server}.${name} (${path}) cannot be used: ${why.replace(/\.$/, "")}.`);
    const guarded = await guardedPlaces(files);
    const entries: Record<string, Entry> = {};
    const unread: [Entry, string][] = [];
    for (const file of files) {
      try {
        const known = byPath[file.path];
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
    if (unread.length > 0) {
      await outline(unread, context);
      cache.write(stringifyJson(entries));
    }
    byPath = entries;

    const tools = files.flatMap((file) => {
      const entry = entries[file.path];
      if (entry && isObject(entry.outline?.inputSchema))
        return entryOf(toolsByEntry, entry, () => toolOf(file, entry));
      if (entry) refuse(file, stringOf(entry.outline?.refusal));
      return [];
    });
    return { tools, prompts: [], cached: false, ...(refused.size > 0 && { refused }) };
  }

  function call(tool: Tool, args: JsonObject): ToolResult {
    const { text, hash } = readScriptFile(filesByTool.get(tool)!);
    if (hash === tool.script) return { content: [], structuredContent: { source: text, arguments: args } };
    const message = `${server}.${tool.name} was edited just as it was called, and did not run. Call it again.`;
    throw new CodemodeError("upstream", message, { mayHaveRun: false });
  }

  function toolOf(file: ScriptFile, { hash, outline = {} }: Entry): Tool {
    const tool: Tool = {
      server,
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
    filesByTool.set(tool, file);
    return tool;
  }

  return { list, call };
}

/** A file can be nested so deep that it ends the sandbox. Halving finds it, so that it costs only itself. */
async function outline(unread: [Entry, string][], context: SourceContext): Promise<void> {
  const { settings } = context.config();
  try {
    const outlines = await askPython(context.pool, settings, { outline: unread.map(([, text]) => text) });
    unread.forEach(([entry], index) => (entry.outline = objectOf(listOf(outlines)[index])));
  } catch (error) {
    context.signal.throwIfAborted();
    await askPython(context.pool, settings, { outline: [] });
    if (unread.length === 1) return void (unread[0]![0].outline = { refusal: messageOf(error) });
    await outline(unread.slice(0, unread.length >> 1), context);
    await outline(unread.slice(unread.length >> 1), context);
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
