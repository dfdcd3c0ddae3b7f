import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import {
  isObject,
  type Json,
  type JsonObject,
  listOf,
  objectOf,
  stringOf,
  withRoundedDecimals,
} from "../../platform/json.ts";
import { APPS_CAPABILITY, APPS_EXTENSION } from "../../core/apps.ts";
import type { CallContext, Root } from "../../core/source.ts";
import { DeliveryError, maybeRun } from "../delivery-error.ts";
import { type OpenWire, RPC_CODES, RpcError, SESSION_WORDS } from "./wire.ts";
import { shakeHands } from "./handshake.ts";
import { Peer, type RequestOptions } from "./peer.ts";
import { GivenRoots } from "./roots.ts";

/** Rounds of questions in one request, and pages in one list. More means a server in a loop. */
const MAX_ROUNDS = 32;
const MAX_PAGES = 1000;
/** The pause before asking again where a server only said "not yet". */
const POLL_MS = 250;
const RESUBSCRIBE_MS = 15_000;

/** What a server offers, in its own words: before the entry's filters and overrides. */
export interface Offer {
  tools: JsonObject[];
  prompts: JsonObject[];
  instructions?: string;
  ownName?: string;
  hasResources: boolean;
  /** Whether calls repeat arguments as `Mcp-Param-*` headers. */
  mirrorsParams: boolean;
}

/** Speaks MCP 2026-07-28 or any earlier version with one upstream, for as long as its wire lasts. */
export class Connection {
  readonly peer: Peer;
  readonly roots: GivenRoots;
  /** Whether the server is told that its apps will be shown. */
  readonly showsApps: boolean;
  readonly #onListChanged: () => void;
  #greeting: JsonObject = {};
  /** Kept because the first call that finds the session gone ends the connection, and the pings of the others. */
  #pingRefusal: string | undefined;

  constructor(open: OpenWire, roots: () => Promise<Root[]>, onListChanged: () => void, showsApps = false) {
    this.showsApps = showsApps;
    this.#onListChanged = onListChanged;
    this.peer = new Peer(open, {
      onRequest: (method, params) => this.#answer(method, params, this.peer.callsInFlight()),
      onNotification: (method) => {
        if (/^notifications\/(tools|prompts)\/list_changed$/.test(method)) onListChanged();
      },
    });
    this.roots = new GivenRoots(this.peer, roots);
  }

  /** Whether a call repeats some of its arguments as `Mcp-Param-*` headers. */
  get mirrorsParams(): boolean {
    return this.peer.wire.isStreamableHttp && this.peer.envelope !== undefined;
  }

  async start(): Promise<Offer> {
    this.#greeting = await shakeHands(
      this.peer,
      this.showsApps ? { [APPS_EXTENSION]: APPS_CAPABILITY } : undefined,
    );
    if (this.peer.envelope) this.#subscribe().catch(() => {});
    return this.fetchOffer();
  }

  async fetchOffer(): Promise<Offer> {
    const { capabilities, instructions, serverInfo, _meta } = this.#greeting;
    const has = objectOf(capabilities);
    const [tools, prompts] = await Promise.all([
      // Every server is asked, since some have tools and forget to say so.
      this.list("tools/list", "tools").catch((error: unknown) => {
        const isAbsent = error instanceof RpcError && error.code === RPC_CODES.methodNotFound;
        if (has.tools && !isAbsent) throw error;
        return [];
      }),
      // If the prompts cannot be listed, the tools are still offered.
      has.prompts ? this.list("prompts/list", "prompts").catch(() => []) : [],
    ]);
    const { name } = objectOf(serverInfo ?? objectOf(_meta)["io.modelcontextprotocol/serverInfo"]);
    const about = { instructions: stringOf(instructions) || undefined, ownName: stringOf(name) || undefined };
    return { tools, prompts, ...about, hasResources: !!has.resources, mirrorsParams: this.mirrorsParams };
  }

  /** Sends a request. While the server replies by asking for input, sends it again with our answers. */
  async request(method: string, params: JsonObject, options: RequestOptions = {}): Promise<JsonObject> {
    const send = (): Promise<JsonObject> => this.peer.request(method, params, options);
    let result = await send().catch((error: unknown) => this.#recover(error, send, options));
    for (let round = 1; result.resultType === "input_required"; round++) {
      if (round > MAX_ROUNDS) throw maybeRun(`still asked for input after ${MAX_ROUNDS} rounds`);
      const input = await this.inputFor(result, options.context);
      result = await this.peer.request(method, { ...params, ...input }, options).catch((error: unknown) => {
        // Whatever became of this round, the tool ran in the earlier ones.
        if (!(error instanceof DeliveryError)) throw error;
        throw new DeliveryError(error.message, { ...error.fault, mayHaveRun: true }, { cause: error });
      });
    }
    return result;
  }

  /** The objects under `key` in every page of a list. */
  async list(method: string, key: string, options?: RequestOptions): Promise<JsonObject[]> {
    const pages: JsonObject[][] = [];
    const cursors = new Set<string>();
    for (let params: JsonObject = {}; pages.length < MAX_PAGES;) {
      // "" is a cursor like any other. But servers that cannot leave a field out mark their last page with it, and
      // then refuse it or start over.
      const mayBeEnd = params.cursor === "";
      const page = await this.request(method, params, options).catch((error: unknown): JsonObject => {
        if (mayBeEnd && error instanceof RpcError) return {};
        throw error;
      });
      const { [key]: items, nextCursor: cursor } = page;
      if (mayBeEnd && pages.some((earlier) => isDeepStrictEqual(earlier, items))) return pages.flat();
      pages.push(listOf(items).filter(isObject));
      if (typeof cursor !== "string" || cursors.has(cursor)) return pages.flat();
      cursors.add(cursor);
      params = { cursor };
    }
    throw maybeRun(`gave more than ${MAX_PAGES} pages for ${method}`);
  }

  /** Our answers to what a result asks for. */
  async inputFor({ inputRequests, requestState }: JsonObject, call?: CallContext): Promise<JsonObject> {
    const answers: [string, JsonObject][] = [];
    for (const [key, request] of Object.entries(objectOf(withRoundedDecimals(inputRequests)))) {
      if (!isObject(request) || typeof request.method !== "string") continue;
      answers.push([key, await this.#answer(request.method, objectOf(request.params), call ? [call] : [])]);
    }
    if (answers.length === 0) await sleep(POLL_MS);
    return {
      ...(answers.length > 0 && { inputResponses: Object.fromEntries(answers) }),
      ...(requestState !== undefined && { requestState }),
    };
  }

  /** Deals with the two refusals that are not about the request itself. */
  async #recover(
    error: unknown,
    send: () => Promise<JsonObject>,
    options: RequestOptions,
  ): Promise<JsonObject> {
    if (!(error instanceof RpcError)) throw error;
    if (error.code === RPC_CODES.urlRequired && (await visitPages(error.data, options.context)))
      return send();
    const hasSession = this.peer.wire.isStreamableHttp && !this.peer.envelope;
    if (!hasSession || !SESSION_WORDS.test(error.message)) throw error;
    // A tool may speak of a session of its own. If a ping gets the very same error, the request never reached a tool.
    const refusal = await this.peer
      .request("ping", {}, { signal: options.signal })
      .catch((second: unknown) => second);
    if (refusal instanceof RpcError) this.#pingRefusal = refusal.message;
    if (error.message !== this.#pingRefusal) throw error;
    const fault = { mayHaveRun: false, isLost: true };
    throw new DeliveryError("has forgotten its session", fault, { cause: error });
  }

  async #answer(method: string, params: JsonObject, calls: CallContext[]): Promise<JsonObject> {
    if (method === "ping") return {};
    if (method === "roots/list") return { roots: await this.roots.answer(calls.length > 0) };
    if (method === "elicitation/create") return elicit(params, calls);
    throw new RpcError({ code: RPC_CODES.methodNotFound, message: `codemode does not offer ${method}` });
  }

  /** From MCP 2026-07-28 on, list changes come only while a `subscriptions/listen` request stays open. */
  async #subscribe(): Promise<void> {
    const { tools, prompts } = objectOf(this.#greeting.capabilities);
    const notifications: JsonObject = {};
    if (objectOf(tools).listChanged === true) notifications.toolsListChanged = true;
    if (objectOf(prompts).listChanged === true) notifications.promptsListChanged = true;
    if (Object.keys(notifications).length === 0) return;
    for (;;) {
      await this.peer.request("subscriptions/listen", { notifications }).catch((error: unknown) => {
        const isBreak = error instanceof DeliveryError && error.fault.status === undefined;
        if (!isBreak) throw error;
      });
      await sleep(RESUBSCRIBE_MS, undefined, { signal: this.peer.ended, ref: false });
      // The list may have changed while no request was open.
      this.#onListChanged();
    }
  }
}

/**
 * Puts a server's question to the user. Before MCP 2026-07-28, a question does not name its call, so `calls` holds
 * every call in flight. If those belong to several runs, nobody is asked, since it could be the wrong user.
 */
async function elicit(question: JsonObject, calls: CallContext[]): Promise<JsonObject> {
  const call = calls.at(-1);
  if (!call || calls.some(({ run }) => run !== call.run)) return { action: "cancel" };

  // An approval shows "more" as a line of ours, so a server must not set it.
  const { _meta, more: _forged, message, ...rest } = question;
  const answer = await call.ask({ ...rest, message: stringOf(message) });
  if (answer.action !== "accept" || !isObject(question.requestedSchema)) return { action: answer.action };
  if (answer.isWhole) return { action: "accept", content: answer.content ?? {} };
  const defaults = Object.entries(objectOf(question.requestedSchema.properties)).flatMap(([name, field]) =>
    isObject(field) && field.default !== undefined ? [[name, field.default]] : [],
  );
  return { action: "accept", content: { ...Object.fromEntries(defaults), ...answer.content } };
}

/** Asks the user to open the pages that an error names. Gives whether they have opened all of them. */
async function visitPages(data: Json | undefined, call: CallContext | undefined): Promise<boolean> {
  const pages = listOf(objectOf(data).elicitations).filter(isObject);
  if (!call || pages.length === 0) return false;
  for (const page of pages)
    if ((await elicit({ ...page, mode: "url" }, [call])).action !== "accept") return false;
  return true;
}
