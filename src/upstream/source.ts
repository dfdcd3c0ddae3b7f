import { CodemodeError } from "../core/errors.ts";
import { type JsonObject, stringifyJson } from "../core/json.ts";
import {
  type CallContext,
  fullName,
  type Listing,
  type SourceStatus,
  type Tool,
  type ToolResult,
  type ToolSource,
} from "../core/source.ts";
import { sendCall } from "./call.ts";
import { RpcError } from "./channel.ts";
import type { Connection } from "./connection.ts";
import { withDeadline } from "./deadline.ts";
import { deliver } from "./delivery.ts";
import { Failures } from "./failures.ts";
import { Link, type Routes } from "./link.ts";
import { type Entry, listingOf } from "./listing.ts";
import type { OfferCache } from "./offer-cache.ts";
import type { Offer } from "./offer.ts";
import type { UpstreamOptions } from "./options.ts";

const RISK = { read: 0, write: 1, destructive: 2 };

/** An MCP server as a source of tools, however it is reached. */
export class McpSource implements ToolSource {
  readonly name: string;
  readonly exposure = "object";
  readonly #entry: Entry;
  readonly #options: UpstreamOptions;
  readonly #link: Link;
  readonly #failures: Failures;
  readonly #cache: OfferCache | undefined;
  #offer: Offer | undefined;
  #listing: Listing | undefined;
  #tools = new Map<string, Tool>();
  #hasReadCache = false;

  constructor(entry: Entry, routes: Routes, options: UpstreamOptions, cache?: OfferCache) {
    this.name = entry.name;
    this.#entry = entry;
    this.#options = options;
    this.#cache = cache;
    this.#failures = new Failures(entry.name, options);
    this.#link = new Link(entry, routes, options, (offer) => this.#confirm(offer));
  }

  status(): SourceStatus {
    return this.#link.status;
  }

  listing(): Listing | undefined {
    if (!this.#hasReadCache) {
      this.#hasReadCache = true;
      const offer = this.#cache?.read();
      if (offer) this.#adopt(offer, true);
    }
    return this.#listing;
  }

  async load({ background = false } = {}): Promise<Listing> {
    await (background ? this.#link.connectInTurn() : this.#link.connect());
    return this.#listing ?? { tools: [], prompts: [], cached: false };
  }

  call(tool: Tool, args: JsonObject, context: CallContext): Promise<ToolResult> {
    const send = (connection: Connection): Promise<ToolResult> => {
      const current = this.#current(tool);
      const { callTimeoutMs } = this.#entry;
      if (callTimeoutMs === undefined)
        return sendCall(connection, current, args, { signal: context.signal, context });
      return withDeadline(callTimeoutMs, 'the "timeout" in its entry', (deadline) =>
        sendCall(connection, current, args, { signal: AbortSignal.any([context.signal, deadline]), context }),
      );
    };
    const delivery = { isRead: tool.effect === "read", signal: context.signal, send };
    return deliver(this.#link, delivery, this.#failures).catch((error: unknown) => {
      if (error instanceof RpcError) return this.#failures.refusal(error);
      throw error;
    });
  }

  async getPrompt(name: string, args: Record<string, string>): Promise<JsonObject> {
    const send = (connection: Connection): Promise<JsonObject> =>
      connection.request("prompts/get", { name, arguments: args });
    try {
      const { description, messages = [] } = await deliver(
        this.#link,
        { isRead: true, send },
        this.#failures,
      );
      return { ...(description !== undefined && { description }), messages };
    } catch (error) {
      throw error instanceof RpcError ? this.#failures.of(error, { mayHaveRun: false }) : error;
    }
  }

  rootsChanged(): void {
    this.#link.live?.rootsChanged();
  }

  close(): Promise<void> {
    return this.#link.close();
  }

  /** The tool as the server has it now. Policy may have judged the call by an older listing. */
  #current(tool: Tool): Tool {
    const current = this.#tools.get(tool.name);
    if (current && RISK[current.effect] <= RISK[tool.effect]) return current;
    const change = current
      ? `now marks it as a ${current.effect} tool. Call it again`
      : "no longer offers it";
    const message = `${fullName(tool)} was not called: the server ${change}.`;
    throw new CodemodeError("upstream", message, { mayHaveRun: false });
  }

  /** Takes in what the server itself has listed. Tools that are as they were stay the same objects. */
  #confirm(offer: Offer): void {
    const known = this.listing();
    if (known && stringifyJson(offer) === stringifyJson(this.#offer)) {
      if (!known.cached) return;
      this.#listing = { ...known, cached: false };
    } else {
      this.#adopt(offer, false);
      this.#cache?.write(offer);
    }
    this.#options.onChange();
  }

  #adopt(offer: Offer, cached: boolean): void {
    this.#offer = offer;
    this.#listing = { ...listingOf(offer, this.#entry, this.#options.log), cached };
    this.#tools = new Map(this.#listing.tools.map((tool) => [tool.name, tool]));
  }
}
