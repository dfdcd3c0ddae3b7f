// A server's annotations are its own claims, and policy goes by them. So a claim may make a tool's class stricter by
// itself, and only the user can make it milder. With `pinTools`, the same goes for any change to a definition.
//
// The pins are in the store, and `listing` cannot wait for that. So until a listing has been compared, the one before
// it stands in, marked as cached. No call is judged by that one: finding a tool waits for `comparePins`.
import { isDeepStrictEqual } from "node:util";
import type { Listing, Tool, ToolChange, ToolSource } from "../core/source.ts";
import { type Pin, PinStore } from "../ledger/pins.ts";
import { messageOf } from "../platform/errors.ts";
import { stringifyJson } from "../platform/json.ts";
import { remembered } from "../platform/maps.ts";
import type { SourceContext } from "./kind.ts";

type Context = Pick<SourceContext, "log" | "onChange" | "lastingVault">;

interface Compared {
  given: Listing;
  /** Left out where the store could not be read. */
  pins: Map<string, Pin> | undefined;
  accepted: Listing;
}

const asCached = remembered((listing: Listing): Listing => ({ ...listing, cached: true }));

/** A source's listing as the user has accepted it. */
export class PinnedListing {
  readonly #source: ToolSource;
  readonly #store: PinStore;
  readonly #isStrict: boolean;
  readonly #context: Context;
  readonly #heldBack = remembered((given: Listing) => asCached(this.#accepted(given, new Map())));
  #last: Compared | undefined;
  #comparing: Promise<void> | undefined;

  constructor(source: ToolSource, identity: unknown, isStrict: boolean, context: Context) {
    this.#source = source;
    this.#store = new PinStore(context.lastingVault(), identity);
    this.#isStrict = isStrict;
    this.#context = context;
  }

  listing(): Listing | undefined {
    const given = this.#source.listing();
    if (!given) return undefined;
    if (given === this.#last?.given) return this.#last.accepted;
    // This keeps the store out of a gateway's start.
    if (given.cached && !this.#last && !this.#isStrict) return given;
    void this.comparePins();
    if (this.#last) return asCached(this.#last.accepted);
    return this.#isStrict ? this.#heldBack(given) : asCached(given);
  }

  async load(options: Parameters<ToolSource["load"]>[0]): Promise<Listing> {
    const loaded = await this.#source.load(options);
    await this.#start(loaded);
    return this.listing() ?? this.#last!.accepted;
  }

  comparePins(): Promise<void> | undefined {
    const given = this.#source.listing();
    return given && this.#start(given);
  }

  /** While changes wait, the pins are read each time, since the user may have accepted them elsewhere. */
  #start(given: Listing): Promise<void> | undefined {
    const last = this.#last;
    if (last?.given === given && last.pins && !last.accepted.changes) return undefined;
    this.#comparing ??= this.#compare(given).finally(() => (this.#comparing = undefined));
    // The listing may have been replaced while an earlier one was compared.
    return this.#comparing.then(() =>
      this.#source.listing() === this.#last?.given ? undefined : this.comparePins(),
    );
  }

  async #compare(given: Listing): Promise<void> {
    const { log, onChange } = this.#context;
    const { name } = this.#source;
    let pins: Compared["pins"];
    let failure = "";
    try {
      const read = await this.#store.read(given.tools);
      pins = read.byTool;
      if (read.isAhead) await this.#store.save(given.tools);
    } catch (error) {
      failure = messageOf(error);
    }
    if (this.#last?.given === given && isDeepStrictEqual(pins, this.#last.pins)) return;
    if (pins && failure) log("warning", `The tools of "${name}" cannot be remembered. ${failure}`);
    const accepted = pins ? this.#accepted(given, pins) : this.#distrusted(given, failure);
    this.#last = { given, pins, accepted };
    for (const notice of accepted.notices ?? []) log("warning", notice);
    onChange();
  }

  #accepted(listing: Listing, pins: Map<string, Pin>): Listing {
    const server = this.#source.name;
    const held = `Tools of "${server}" are new or have changed, and wait until the user runs \`codemode trust\` (the "pinTools" setting).`;
    const refused = new Map(listing.refused);
    const changes: ToolChange[] = [];
    const notices: string[] = [];
    const tools = listing.tools.flatMap((tool) => {
      const { effect = tool.effect, definition = "" } = pins.get(tool.name) ?? {};
      const after = this.#isStrict && !tool.synthetic ? definitionOf(tool) : undefined;
      const accept = (): Promise<void> =>
        this.#store.save([], [[tool.name, { effect: tool.effect, definition: after }]]);
      if (after !== undefined && after !== definition) {
        changes.push({ tool: tool.name, before: definition, after, accept });
        refused.set(tool.name, held);
        return [];
      }
      if (effect === tool.effect) return tool;
      changes.push({ tool: tool.name, before: `effect: ${effect}`, after: `effect: ${tool.effect}`, accept });
      notices.push(
        `${server}.${tool.name} now claims to be "${tool.effect}". It counts as "${effect}" until you accept that with \`codemode trust\`.`,
      );
      return { ...tool, effect, isUnannotated: false, parallel: false };
    });
    return changes.length === 0
      ? listing
      : { ...listing, tools, refused, changes, notices: [...(listing.notices ?? []), ...notices] };
  }

  /** Without the pins, no claim of the server's counts for the policy. */
  #distrusted(listing: Listing, failure: string): Listing {
    const outcome = this.#isStrict ? "they are held back" : "the policy takes each for destructive";
    const notice = `The tools of "${this.#source.name}" cannot be compared with those seen before, so ${outcome}. ${failure}`;
    const held = this.#isStrict ? listing.tools : [];
    return {
      ...listing,
      tools: this.#isStrict ? [] : listing.tools.map((tool) => ({ ...tool, judgedAs: "destructive" })),
      refused: new Map([...(listing.refused ?? []), ...held.map(({ name }) => [name, notice] as const)]),
      notices: [...(listing.notices ?? []), notice],
    };
  }
}

function definitionOf({ title, description, effect, inputSchema, outputSchema }: Tool): string {
  return stringifyJson({ title, description, effect, inputSchema, outputSchema }, 2);
}
