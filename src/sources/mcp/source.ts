import { CodemodeError } from "../../core/errors.ts";
import { jsonIn, type JsonObject, stringifyJson } from "../../platform/json.ts";
import type { CallContext, Listing, SourceStatus, Tool, ToolResult, ToolSource } from "../../core/source.ts";
import { sendCall } from "./call.ts";
import type { Connection, Offer } from "./connection.ts";
import { withDeadline } from "../deadline.ts";
import { deliver } from "./delivery.ts";
import { Link, type Server } from "./link.ts";
import { listingOf } from "./listing.ts";
import type { UpstreamContext } from "../kind.ts";
import { ownSchema } from "../../validation/own-schemas.ts";

const CACHE_VERSION = 1;
const RISK = { read: 0, write: 1, destructive: 2 };

/** An MCP server as a source of tools, however it is reached. */
export class McpSource implements ToolSource {
  readonly name: string;
  readonly exposure = "object";
  readonly #server: Server;
  readonly #context: UpstreamContext;
  readonly #link: Link;
  #offer: Offer | undefined;
  #listing: Listing | undefined;
  #tools = new Map<string, Tool>();
  #hasReadCache = false;

  constructor(server: Server, context: UpstreamContext) {
    this.name = server.name;
    this.#server = server;
    this.#context = context;
    this.#link = new Link(server, context, (offer) => this.#confirm(offer));
  }

  status(): SourceStatus {
    return this.#link.status;
  }

  listing(): Listing | undefined {
    if (!this.#hasReadCache) {
      this.#hasReadCache = true;
      const stored = this.#server.cache && jsonIn(this.#server.cache.read());
      const isWhole = stored && ownSchema("stored/offer.json")(stored).length === 0;
      if (isWhole) this.#adopt((stored as unknown as { offer: Offer }).offer, true);
    }
    return this.#listing;
  }

  async load({ background = false, refresh = false } = {}): Promise<Listing> {
    if (refresh && this.#link.live) this.#link.refresh();
    await (background ? this.#link.connectInTurn() : this.#link.connect());
    return this.#listing ?? { tools: [], prompts: [], cached: false };
  }

  call(tool: Tool, args: JsonObject, context: CallContext): Promise<ToolResult> {
    const { callTimeoutMs } = this.#server;
    const send = (connection: Connection): Promise<ToolResult> => {
      const until = (signal: AbortSignal): Promise<ToolResult> =>
        sendCall(connection, this.#current(tool), args, { signal, context });
      if (callTimeoutMs === undefined) return until(context.signal);
      const limit = 'the "timeout" in its entry';
      return withDeadline(callTimeoutMs, limit, (late) => until(AbortSignal.any([context.signal, late])));
    };
    const onRefusal = this.#link.failures.refusal;
    return deliver(this.#link, { isRead: tool.effect === "read", signal: context.signal, send, onRefusal });
  }

  async getPrompt(name: string, args: Record<string, string>): Promise<JsonObject> {
    const { description, messages = [] } = await deliver(this.#link, {
      isRead: true,
      send: (connection) => connection.request("prompts/get", { name, arguments: args }),
    });
    return { ...(description !== undefined && { description }), messages };
  }

  rootsChanged(): void {
    const peer = this.#link.live?.peer;
    // From MCP 2026-07-28 on, a server asks for the roots each time that it needs them.
    if (!peer?.envelope) void peer?.notify("notifications/roots/list_changed");
  }

  close(): Promise<void> {
    return this.#link.close();
  }

  /** Policy may have judged the call by an older listing, so a tool that is gone or riskier now is refused. */
  #current(tool: Tool): Tool {
    const current = this.#tools.get(tool.name);
    if (current && RISK[current.effect] <= RISK[(tool.declared ?? tool).effect]) return current;
    const change = current
      ? `now marks it as a ${current.effect} tool. Call it again`
      : "no longer offers it";
    const message = `${this.name}.${tool.name} was not called: the server ${change}.`;
    throw new CodemodeError("upstream", message, { mayHaveRun: false });
  }

  /** Takes in what the server has listed. An unchanged offer keeps its tool objects, which key other caches. */
  #confirm(offer: Offer): void {
    const known = this.listing();
    if (known && stringifyJson(offer) === stringifyJson(this.#offer)) {
      if (!known.cached) return;
      this.#listing = { ...known, cached: false };
    } else {
      this.#adopt(offer, false);
      const text = stringifyJson({ version: CACHE_VERSION, offer });
      // Masking could change a default that is later sent, so an offer that quotes a secret is not kept.
      this.#server.cache?.write(this.#link.failures.mask(text) === text ? text : undefined);
    }
    this.#context.onChange();
  }

  #adopt(offer: Offer, cached: boolean): void {
    this.#offer = offer;
    this.#listing = { ...listingOf(offer, this.#server, this.#context.log), cached };
    this.#tools = new Map(this.#listing.tools.map((tool) => [tool.name, tool]));
  }
}
