import type { ScriptPlace } from "../../core/config.ts";
import { statsOf } from "../../platform/disk.ts";
import { asCached, type Listing, type ToolSource } from "../../core/source.ts";
import { trustFolder } from "../../state/trust.ts";
import type { SourceContext, SourceKind } from "../kind.ts";
import { placesOf, type ScriptFile, scriptFiles } from "./files.ts";
import type { Shelf } from "./shelf.ts";

/**
 * A look at the folders is reused for this long for each file, so that looking stays cheap. The time does not depend
 * on the machine's speed, or a busy one would miss an edit for longer.
 */
const LOOK_LASTS_MS_PER_FILE = 0.2;
const LOOK_LASTS_MS_AT_MOST = 100;

export const scriptsKind: SourceKind = ({ scripts, settings: { memoryLimit, denoPath } }) => {
  if (!scripts?.places.length) return [];
  const builtFrom = [scripts, memoryLimit, denoPath];
  const open = (name: string, context: SourceContext): ToolSource =>
    savedScripts(name, placesOf(scripts, context.caller).places, context);
  return [{ name: "scripts", yieldsName: true, isPerCaller: true, builtFrom, open }];
};

interface Look {
  files: ScriptFile[];
  stamp: string;
  goodUntilMs: number;
}

/** One caller's saved scripts. While they have none, no script or description sees this source. */
function savedScripts(name: string, places: ScriptPlace[], context: SourceContext): ToolSource {
  let look: Look | undefined;
  const empty: Listing = { tools: [], prompts: [], cached: false };
  let read = { stamp: "", listing: empty };
  let shelf: Promise<Shelf> | undefined;
  let loading: Promise<unknown> = Promise.resolve();

  const openShelf = (): Promise<Shelf> =>
    (shelf ??= import("./shelf.ts").then(({ shelfOf }) => shelfOf(name, places, context)));
  const recentLook = (): Look =>
    look && performance.now() < look.goodUntilMs ? look : (look = lookAt(places));

  async function refresh(): Promise<Listing> {
    const { files, stamp } = (look = lookAt(places));
    if (stamp === read.stamp) return read.listing;
    read = { stamp, listing: await (await openShelf()).list(files) };
    context.onChange();
    return read.listing;
  }

  return {
    name,
    exposure: "object",
    role: "scripts",
    isQuickToList: true,
    isVacant: () => recentLook().files.length === 0,
    status: () => ({ state: "ready", startMs: 0 }),
    listing() {
      if (recentLook().stamp === read.stamp) return read.listing;
      return read.listing === empty ? undefined : asCached(read.listing);
    },
    // Loads take turns, so that each sees the files as they are when it was asked for.
    load: () => (loading = loading.then(refresh, refresh)),
    call: async (tool, args) => (await openShelf()).call(tool, args),
    close: async () => {},
  };
}

function lookAt(places: ScriptPlace[]): Look {
  const sinceMs = performance.now();
  const files = scriptFiles(places);
  const mayNeedTrust = files.some(({ place }) => place.needsTrust !== "never");
  const stamps = files.map(({ path, stamp }) => path + stamp);
  const stamp = stamps.join("\n") + (mayNeedTrust ? statsOf(trustFolder())?.ctimeMs : "");
  const lastsMs = Math.min((files.length + places.length) * LOOK_LASTS_MS_PER_FILE, LOOK_LASTS_MS_AT_MOST);
  return { files, stamp, goodUntilMs: sinceMs + lastsMs };
}
