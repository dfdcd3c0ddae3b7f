// One caller's use of an entry with `"credentials": "caller"`. The connection, its cookies, its tokens and its tool
// list all live in a source that this object alone holds, so nothing can pass between callers. The account is read
// from the store before each use, so a caller who disconnects on one replica is disconnected on all.
import { callerNamesOf, type Entry, withCallerValues } from "../../core/caller-values.ts";
import { CodemodeError, limitError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { type JsonObject, mapText } from "../../platform/json.ts";
import type { CallContext, Listing, SourceStatus, Tool, ToolResult, ToolSource } from "../../core/source.ts";
import { count, masker } from "../../platform/text.ts";
import { timerDelay } from "../../platform/timer.ts";
import { type Account, AccountStore } from "../../state/accounts.ts";
import type { CallerConnection, SourceContext, UpstreamContext } from "../kind.ts";
import { openEntry } from "../open-entry.ts";

/** Masking a shorter value, such as a user's name, would garble messages. */
const MIN_SECRET_CHARS = 8;

interface Opened {
  source: ToolSource;
  accountId: string;
  mask: (text: string) => string;
  uses: number;
}

export function isConnected(entry: Entry, { values, grant }: Account): boolean {
  const names = callerNamesOf(entry);
  return names.length > 0
    ? names.every((name) => values && Object.hasOwn(values, name))
    : grant !== undefined;
}

/** `context`, whose messages also hide the caller's `values`. */
function hiding(values: Record<string, string>, context: UpstreamContext): UpstreamContext {
  const own = Object.values(values).filter((value) => value.length >= MIN_SECRET_CHARS);
  return {
    ...context,
    config: () => ({ ...context.config(), secrets: [...context.config().secrets, ...own] }),
  };
}

export class CallerSource implements ToolSource, CallerConnection {
  readonly name: string;
  readonly exposure = "object";
  idleSinceMs: number | undefined;
  readonly #entry: Entry;
  readonly #context: SourceContext;
  readonly #accounts: AccountStore;
  readonly #closing = new Set<Promise<unknown>>();
  #opened: Opened | undefined;
  #status: SourceStatus = { state: "idle" };
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(entry: Entry, context: SourceContext) {
    const secretKeys = (): string[] | undefined => context.config().settings.http.secretKeys;
    this.name = entry.name;
    this.#entry = entry;
    this.#context = context;
    this.#accounts = new AccountStore(context.vault(), secretKeys, context.caller, entry);
  }

  status(): SourceStatus {
    return this.#opened?.source.status() ?? this.#status;
  }

  listing(): Listing | undefined {
    return this.#opened?.source.listing();
  }

  load(options?: { refresh?: boolean }): Promise<Listing> {
    return this.#use(({ source }) => source.load({ refresh: options?.refresh }));
  }

  call(tool: Tool, args: JsonObject, context: CallContext): Promise<ToolResult> {
    return this.#use(async ({ source, mask }) => {
      const result = await source.call(await this.#asListed(tool, source), args, context);
      return result.isError ? mapText(result, mask) : result;
    });
  }

  getPrompt(name: string, args: Record<string, string>): Promise<JsonObject> {
    return this.#use(({ source }) => source.getPrompt!(name, args));
  }

  async accountPage(): Promise<string | undefined> {
    const account = await this.#accounts.read();
    if (this.#opened && !this.#openedWith(account)) this.release();
    return isConnected(this.#entry, account) ? undefined : this.#page();
  }

  rootsChanged(): void {
    this.#opened?.source.rootsChanged?.();
  }

  release(): void {
    const opened = this.#opened;
    this.#opened = undefined;
    this.#status = { state: "idle" };
    this.#context.callerConnections.delete(this);
    clearTimeout(this.#timer);
    // A call that is under way keeps its connection, and closes it afterwards.
    if (opened?.uses === 0) this.#end(opened);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    // `release` leaves a connection that is in use open.
    if (this.#opened?.uses) this.#end(this.#opened);
    this.release();
    await Promise.all(this.#closing);
  }

  async #use<T>(work: (opened: Opened) => Promise<T>): Promise<T> {
    let opened: Opened;
    try {
      const account = await this.#accounts.read();
      opened = this.#openedWith(account) ?? this.#open(account);
    } catch (error) {
      const { code = "upstream", details = {} } = error instanceof CodemodeError ? error : {};
      this.#status = {
        state: "failed",
        reason: messageOf(error),
        needsAccount: details.needsAccount === true,
      };
      throw new CodemodeError(code, messageOf(error), { ...details, mayHaveRun: false }, { cause: error });
    }
    opened.uses++;
    this.idleSinceMs = undefined;
    clearTimeout(this.#timer);
    try {
      return await work(opened);
    } finally {
      if (--opened.uses === 0) this.#rest(opened);
    }
  }

  /** The open connection, unless the caller has connected again or disconnected since it was opened. */
  #openedWith(account: Account): Opened | undefined {
    const isSame = isConnected(this.#entry, account) && this.#opened?.accountId === (account.id ?? "");
    return isSame ? this.#opened : undefined;
  }

  #open(account: Account): Opened {
    const { id = "", values = {} } = account;
    this.release();
    if (this.#isClosed) throw new CodemodeError("cancelled", `The server "${this.name}" was closed.`);
    if (!isConnected(this.#entry, account)) {
      const message = `The server "${this.name}" needs the user's own account. ${this.#advice("connect it")}, then try again.`;
      throw new CodemodeError("upstream", message, { needsAccount: true });
    }
    this.#makeRoom();
    const own = { id, logins: this.#accounts, advice: this.#advice("connect it again") };
    const context = hiding(values, this.#context);
    const source = openEntry({ ...withCallerValues(this.#entry, values), account: own }, context);
    return (this.#opened = { source, accountId: id, mask: masker(context.config().secrets), uses: 0 });
  }

  #makeRoom(): void {
    const { callerConnections: all } = this.#context;
    const { maxCallerConnections } = this.#context.config().settings;
    const idle = [...all].filter(({ idleSinceMs }) => idleSinceMs !== undefined);
    for (const oldest of idle.toSorted((a, b) => a.idleSinceMs! - b.idleSinceMs!))
      if (all.size >= maxCallerConnections) oldest.release();
    if (all.size >= maxCallerConnections) {
      const what = `All ${count(maxCallerConnections, "connection")} with callers' own accounts are in use`;
      throw limitError("maxCallerConnections", `${what}. Try again shortly`);
    }
    all.add(this);
  }

  #rest(opened: Opened): void {
    if (opened !== this.#opened) return this.#end(opened);
    const delayMs = timerDelay(this.#context.config().settings.callerConnectionTimeout * 1000);
    this.idleSinceMs = performance.now();
    this.#timer = setTimeout(() => this.release(), delayMs).unref();
  }

  #end({ source }: Opened): void {
    const closing: Promise<unknown> = Promise.allSettled([source.close()]).then(() =>
      this.#closing.delete(closing),
    );
    this.#closing.add(closing);
  }

  /** The call may have been checked against an earlier connection's listing, so a tool that differs now is refused. */
  async #asListed(tool: Tool, source: ToolSource): Promise<Tool> {
    const checked = tool.declared ?? tool;
    const listed = (source.listing() ?? (await source.load())).tools.find(({ name }) => name === tool.name);
    if (listed?.inputSchema === tool.inputSchema) return tool;
    if (listed && (listed.effect === "read" || listed.effect === checked.effect))
      return Object.assign(Object.create(listed), { effect: tool.effect, declared: listed });
    const message = `${this.name}.${tool.name} was not called: the server has changed it. Call it again.`;
    throw new CodemodeError("upstream", message, { mayHaveRun: false });
  }

  #page(): string | undefined {
    const url = this.#context.consoleUrl();
    return url && `${url}#/accounts/${encodeURIComponent(this.name)}`;
  }

  #advice(what: string): string {
    const page = this.#page();
    return page
      ? `Tell the user to open ${page} and ${what}`
      : `Tell the user to run \`codemode console\` and ${what} there`;
  }
}
