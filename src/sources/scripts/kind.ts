import type { ScriptPlace } from "../../core/config.ts";
import { statsOf } from "../../platform/disk.ts";
import type { JsonObject } from "../../platform/json.ts";
import type { Listing, SourceStatus, Tool, ToolResult, ToolSource } from "../../core/source.ts";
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
  const open = (name: string, context: SourceContext): ToolSource =>
    new SavedScripts(name, placesOf(scripts, context.caller).places, context);
  return [
    {
      name: "scripts",
      yieldsName: true,
      isPerCaller: true,
      builtFrom: [scripts, memoryLimit, denoPath],
      open,
    },
  ];
};

interface Look {
  files: ScriptFile[];
  stamp: string;
  goodUntilMs: number;
}

/** One caller's saved scripts. While they have none, no script or description sees this source. */
class SavedScripts implements ToolSource {
  readonly name: string;
  readonly exposure = "object";
  readonly role = "scripts";
  readonly isQuickToList = true;
  readonly #places: ScriptPlace[];
  readonly #context: SourceContext;
  #look: Look | undefined;
  #read: { stamp: string; live: Listing; outdated: Listing };
  #hasRead = false;
  #shelf: Promise<Shelf> | undefined;
  #loading: Promise<unknown> = Promise.resolve();

  constructor(name: string, places: ScriptPlace[], context: SourceContext) {
    this.name = name;
    this.#places = places;
    this.#context = context;
    this.#read = reading("", { tools: [], prompts: [], cached: false });
  }

  isVacant(): boolean {
    return this.#recentLook().files.length === 0;
  }

  status(): SourceStatus {
    return { state: "ready", startMs: 0 };
  }

  listing(): Listing | undefined {
    if (this.#recentLook().stamp === this.#read.stamp) return this.#read.live;
    return this.#hasRead ? this.#read.outdated : undefined;
  }

  /** Loads take turns, so that each sees the files as they are when it was asked for. */
  load(): Promise<Listing> {
    const loading = this.#loading.then(() => this.#refresh());
    this.#loading = loading.catch(() => {});
    return loading;
  }

  async call(tool: Tool, args: JsonObject): Promise<ToolResult> {
    return (await this.#open()).call(tool, args);
  }

  async close(): Promise<void> {}

  #open(): Promise<Shelf> {
    return (this.#shelf ??= import("./shelf.ts").then(
      ({ Shelf }) => new Shelf(this.name, this.#places, this.#context),
    ));
  }

  async #refresh(): Promise<Listing> {
    const { files, stamp } = this.#lookNow();
    if (stamp === this.#read.stamp) return this.#read.live;
    this.#read = reading(stamp, await (await this.#open()).list(files));
    this.#hasRead = true;
    this.#context.onChange();
    return this.#read.live;
  }

  #recentLook(): Look {
    return this.#look && performance.now() < this.#look.goodUntilMs ? this.#look : this.#lookNow();
  }

  #lookNow(): Look {
    const sinceMs = performance.now();
    const files = scriptFiles(this.#places);
    const mayNeedTrust = files.some(({ place }) => place.needsTrust !== "never");
    const stamps = files.map(({ path, stamp }) => path + stamp);
    const stamp = stamps.join("\n") + (mayNeedTrust ? statsOf(trustFolder())?.ctimeMs : "");
    const lastsMs = Math.min(
      (files.length + this.#places.length) * LOOK_LASTS_MS_PER_FILE,
      LOOK_LASTS_MS_AT_MOST,
    );
    return (this.#look = { files, stamp, goodUntilMs: sinceMs + lastsMs });
  }
}

function reading(stamp: string, live: Listing): { stamp: string; live: Listing; outdated: Listing } {
  return { stamp, live, outdated: { ...live, cached: true } };
}
