import { untilAborted } from "../core/abort.ts";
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
import { masker } from "../core/text.ts";
import { refusalOf, sendCall } from "./call.ts";
import { ChannelError, OversizedReply, RPC_CODES, RpcError } from "./channel.ts";
import type { Connection } from "./connection.ts";
import { describeFailure, oversizedError } from "./failures.ts";
import { Link, LONGEST_TIMER_MS, type Routes } from "./link.ts";
import { type Entry, listingOf } from "./listing.ts";
import type { OfferCache } from "./offer-cache.ts";
import type { Offer } from "./offer.ts";
import type { UpstreamOptions } from "./options.ts";
import { queueStart } from "./start-queue.ts";

const RISK = { read: 0, write: 1, destructive: 2 };

/** An MCP server as a source of tools, however it is reached. */
export class McpSource implements ToolSource {
  readonly name: string;
  readonly exposure = "object";
  readonly #entry: Entry;
  readonly #options: UpstreamOptions;
  readonly #link: Link;
  readonly #cache: OfferCache | undefined;
  #offer: Offer | undefined;
  #listing: Listing | undefined;
  #tools = new Map<string, Tool>();
  #hasReadCache = false;
  #queued: { turn: Promise<void>; skip(): void } | undefined;

  constructor(entry: Entry, routes: Routes, options: UpstreamOptions, cache?: OfferCache) {
    this.name = entry.name;
    this.#entry = entry;
    this.#options = options;
    this.#cache = cache;
    this.#link = new Link(entry, routes, options, (offer) => this.#confirm(offer));
  }

  status(): SourceStatus {
    return this.#queued ? { state: "starting" } : this.#link.status;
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
    if (background && this.#link.status.state === "idle") await this.#awaitTurn();
    await this.#connect();
    return this.#listing ?? { tools: [], prompts: [], cached: false };
  }

  call(tool: Tool, args: JsonObject, context: CallContext): Promise<ToolResult> {
    const { callTimeoutMs } = this.#entry;
    if (callTimeoutMs === undefined) return this.#call(tool, args, context, context.signal);

    const deadline = new AbortController();
    const expire = (): void => {
      const reason = `did not reply within ${callTimeoutMs / 1000} s (the "timeout" in its entry)`;
      deadline.abort(new ChannelError(reason, { mayHaveRun: true }));
    };
    const timer = setTimeout(expire, Math.min(callTimeoutMs, LONGEST_TIMER_MS));
    const signal = AbortSignal.any([context.signal, deadline.signal]);
    return this.#call(tool, args, context, signal).finally(() => clearTimeout(timer));
  }

  async getPrompt(name: string, args: Record<string, string>): Promise<JsonObject> {
    const { description, messages = [] } = await this.#send(true, (connection) =>
      connection.request("prompts/get", { name, arguments: args }),
    ).catch((error: unknown) => {
      throw error instanceof RpcError ? this.#failure(error, "") : error;
    });
    return { ...(description !== undefined && { description }), messages };
  }

  rootsChanged(): void {
    this.#link.live?.rootsChanged();
  }

  close(): Promise<void> {
    const closing = this.#link.close();
    this.#queued?.skip();
    return closing;
  }

  async #call(tool: Tool, args: JsonObject, context: CallContext, signal: AbortSignal): Promise<ToolResult> {
    try {
      return await this.#send(
        tool.effect === "read",
        (connection) => sendCall(connection, this.#current(tool), args, { signal, context }),
        signal,
      );
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      const text = masker(this.#options.secrets)(refusalOf(error));
      return { content: [{ type: "text", text }], isError: true };
    }
  }

  /** Sends a request, and once more if the connection was lost and a repeat can do no harm. */
  async #send<T>(
    isRead: boolean,
    send: (connection: Connection) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    for (let isRepeat = false; ; isRepeat = true) {
      let connection: Connection | undefined;
      try {
        connection =
          (isRepeat ? undefined : this.#link.live) ?? (await untilAborted(this.#connect(), signal));
        return await send(connection);
      } catch (error) {
        const fault = error instanceof ChannelError ? error.fault : undefined;
        if (connection && fault?.isLost) {
          this.#link.retire(connection);
          if (!isRepeat && (isRead || !fault.mayHaveRun)) continue;
        }
        if (error instanceof RpcError && error.code === RPC_CODES.headerMismatch && !isRepeat) {
          this.#link.refresh();
          continue;
        }
        const mayHaveRun = connection !== undefined && (fault?.mayHaveRun ?? true);
        if (signal?.aborted && !fault) {
          throw new CodemodeError("cancelled", `The call to "${this.name}" was cancelled.`, { mayHaveRun });
        }
        if (error instanceof CodemodeError || error instanceof RpcError) throw error;
        if (error instanceof OversizedReply)
          throw oversizedError(this.name, this.#options.settings.maxResultSize);
        const unknown = isRead
          ? ""
          : "The outcome is unknown: check whether the call took effect before repeating it.";
        const advice = mayHaveRun ? unknown : "The call did not run.";
        throw this.#failure(error, advice, mayHaveRun, fault?.isLost ? connection?.lastWords() : "");
      }
    }
  }

  #failure(error: unknown, advice: string, mayHaveRun = false, lastWords = ""): CodemodeError {
    const message = masker(this.#options.secrets)(describeFailure(this.name, error, advice, lastWords));
    return new CodemodeError("upstream", message, { mayHaveRun });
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

  #connect(): Promise<Connection> {
    this.#queued?.skip();
    return this.#link.connect();
  }

  #awaitTurn(): Promise<void> {
    if (this.#queued) return this.#queued.turn;
    let skip = (): void => {};
    const turn = new Promise<void>((resolve) => {
      const leave = queueStart(() => this.#connect());
      skip = () => {
        leave();
        this.#queued = undefined;
        resolve();
      };
    });
    this.#queued = { turn, skip };
    return turn;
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
