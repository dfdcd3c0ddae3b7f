import { setTimeout as sleep } from "node:timers/promises";
import { isObject, type JsonObject } from "../core/json.ts";
import type { CallContext, Root } from "../core/source.ts";
import { ChannelError, type OpenChannel, RPC_CODES, RpcError } from "./channel.ts";
import { elicit } from "./elicitation.ts";
import { type Greeting, shakeHands } from "./handshake.ts";
import { Peer, type RequestOptions } from "./peer.ts";

/** Rounds of questions in one request, and pages in one list. More means a server in a loop. */
const MAX_ROUNDS = 32;
const MAX_PAGES = 1000;
/** The pause before asking again where a server only said "not yet". */
const POLL_MS = 250;
const RESUBSCRIBE_MS = 15_000;

export interface ConnectionEvents {
  roots(): Promise<Root[]>;
  onListChanged(): void;
  onEnd(): void;
}

/** MCP with one upstream, in either protocol era, for as long as its channel lasts. */
export class Connection {
  greeting: Greeting = { capabilities: {} };
  readonly #peer: Peer;
  readonly #events: ConnectionEvents;
  readonly #lifetime = new AbortController();

  constructor(open: OpenChannel, events: ConnectionEvents) {
    this.#events = events;
    this.#peer = new Peer(open, {
      onRequest: (method, params) => this.#answer(method, params, this.#peer.callsInFlight()),
      onNotification: (method) => {
        if (/^notifications\/(tools|prompts)\/list_changed$/.test(method)) events.onListChanged();
      },
      onEnd: () => {
        this.#lifetime.abort();
        events.onEnd();
      },
    });
  }

  /** Whether a call repeats some of its arguments as `Mcp-Param-*` headers. */
  get mirrorsParams(): boolean {
    return this.#peer.channel.isStreamableHttp && this.#peer.envelope !== undefined;
  }

  lastWords(): string {
    return this.#peer.channel.lastWords?.() ?? "";
  }

  async start(): Promise<void> {
    this.greeting = await shakeHands(this.#peer);
    if (this.#peer.envelope) this.#subscribe().catch(() => {});
  }

  /** Sends a request, and again with our answers for as long as the server asks for input. */
  async request(method: string, params: JsonObject, options: RequestOptions = {}): Promise<JsonObject> {
    let result = await this.#peer.request(method, params, options);
    for (let round = 1; result.resultType === "input_required"; round++) {
      if (round > MAX_ROUNDS) {
        throw new ChannelError(`still asked for input after ${MAX_ROUNDS} rounds`, { mayHaveRun: true });
      }
      const input = await this.#inputFor(result, options.context);
      result = await this.#peer.request(method, { ...params, ...input }, options).catch((error: unknown) => {
        // Whatever became of this round, the tool ran in the earlier ones.
        if (error instanceof ChannelError)
          throw new ChannelError(error.message, { ...error.fault, mayHaveRun: true });
        throw error;
      });
    }
    return result;
  }

  /** The objects under `key` in every page of a list. */
  async list(method: string, key: string, options?: RequestOptions): Promise<JsonObject[]> {
    const pages: JsonObject[][] = [];
    const cursors = new Set<string>();
    for (let params: JsonObject = {}; pages.length < MAX_PAGES;) {
      const { [key]: items, nextCursor: cursor } = await this.request(method, params, options);
      pages.push(Array.isArray(items) ? items.filter(isObject) : []);
      // Servers that cannot leave a field out mark the last page with "".
      if (typeof cursor !== "string" || cursor === "" || cursors.has(cursor)) return pages.flat();
      cursors.add(cursor);
      params = { cursor };
    }
    throw new ChannelError(`gave more than ${MAX_PAGES} pages for ${method}`, { mayHaveRun: true });
  }

  rootsChanged(): void {
    // A server of the new era asks each time that it needs them.
    if (!this.#peer.envelope) void this.#peer.notify("notifications/roots/list_changed");
  }

  retire(): void {
    this.#peer.retire();
  }

  close(): Promise<void> {
    return this.#peer.close();
  }

  async #inputFor({ inputRequests, requestState }: JsonObject, call?: CallContext): Promise<JsonObject> {
    const answers: [string, JsonObject][] = [];
    for (const [key, request] of Object.entries(isObject(inputRequests) ? inputRequests : {})) {
      if (!isObject(request) || typeof request.method !== "string") continue;
      const params = isObject(request.params) ? request.params : {};
      answers.push([key, await this.#answer(request.method, params, call ? [call] : [])]);
    }
    if (answers.length === 0) await sleep(POLL_MS);
    return {
      ...(answers.length > 0 && { inputResponses: Object.fromEntries(answers) }),
      ...(requestState !== undefined && { requestState }),
    };
  }

  async #answer(method: string, params: JsonObject, calls: CallContext[]): Promise<JsonObject> {
    switch (method) {
      case "ping":
        return {};
      case "roots/list":
        return { roots: await this.#events.roots() };
      case "elicitation/create":
        return elicit(params, calls);
      default:
        throw new RpcError(RPC_CODES.methodNotFound, `codemode does not offer ${method}`);
    }
  }

  /** In the new era, list changes come only while a `subscriptions/listen` request stays open. */
  async #subscribe(): Promise<void> {
    const { tools, prompts } = this.greeting.capabilities;
    const notifications = {
      ...(isObject(tools) && tools.listChanged === true && { toolsListChanged: true }),
      ...(isObject(prompts) && prompts.listChanged === true && { promptsListChanged: true }),
    };
    if (Object.keys(notifications).length === 0) return;
    for (;;) {
      await this.#peer.request("subscriptions/listen", { notifications }).catch((error: unknown) => {
        const isBreak = error instanceof ChannelError && error.fault.status === undefined;
        if (!isBreak) throw error;
      });
      await sleep(RESUBSCRIBE_MS, undefined, { signal: this.#lifetime.signal, ref: false });
      // Changes in between were missed.
      this.#events.onListChanged();
    }
  }
}
