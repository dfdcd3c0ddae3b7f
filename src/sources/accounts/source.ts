// One caller's use of an entry with `"credentials": "caller"`. The connection, its cookies, its tokens and its tool
// list all live in a source that this object alone holds, so nothing can pass between callers. The account is read
// from the store before each use, so a caller who disconnects on one replica is disconnected on all.
import { isFor } from "../../core/apps.ts";
import { callerNamesOf, type Entry, withCallerValues } from "../../core/caller-values.ts";
import type { Config } from "../../core/config.ts";
import { CodemodeError, limitError } from "../../core/errors.ts";
import type { Use } from "../../core/health.ts";
import { messageOf } from "../../platform/errors.ts";
import { mapText } from "../../platform/json.ts";
import { allToolsOf, type SourceStatus, type Tool, type ToolSource } from "../../core/source.ts";
import { masker } from "../../platform/mask.ts";
import { count } from "../../platform/text.ts";
import { timerDelay } from "../../platform/timer.ts";
import { type Account, AccountStore } from "../../state/accounts.ts";
import type { CallerConnection, SourceContext } from "../kind.ts";
import { openEntry } from "../open-entry.ts";
import { AccountHealth, type ServerHealth } from "./account-health.ts";
import { hasAllValues, whyUnsendable } from "./values.ts";

/** Masking a shorter value, such as a user's name, would garble messages. */
const MIN_SECRET_CHARS = 8;

interface Opened {
  source: ToolSource;
  accountId: string;
  mask: (text: string) => string;
  uses: number;
}

export function isConnected(entry: Entry, { values = {}, grant }: Account): boolean {
  if (callerNamesOf(entry).length === 0) return grant !== undefined;
  return hasAllValues(entry, values) && whyUnsendable(entry, values) === undefined;
}

export function callerSource(entry: Entry, context: SourceContext, server: ServerHealth): ToolSource {
  const { name } = entry;
  const secretKeys = (): string[] | undefined => context.config().settings.http.secretKeys;
  const accounts = new AccountStore(context.vault(), secretKeys, context.caller, entry);
  const health = new AccountHealth(name, accounts, server, context);
  const connection: CallerConnection = { name, caller: context.caller, idleSinceMs: undefined, release };
  const closing = new Set<Promise<unknown>>();
  let current: Opened | undefined;
  let status: SourceStatus = { state: "idle" };
  let timer: NodeJS.Timeout | undefined;
  let isClosed = false;

  async function read(): Promise<Account> {
    const account = await accounts.read();
    health.follow(account);
    return account;
  }

  async function use<T>(work: (opened: Opened) => Promise<T>): Promise<T> {
    let opened: Opened;
    try {
      const account = await read();
      opened = openedWith(account) ?? open(account);
    } catch (error) {
      const { code = "upstream", details = {} } = error instanceof CodemodeError ? error : {};
      status = { state: "failed", reason: messageOf(error), needsAccount: details.needsAccount === true };
      throw new CodemodeError(code, messageOf(error), { ...details, mayHaveRun: false }, { cause: error });
    }
    opened.uses++;
    connection.idleSinceMs = undefined;
    clearTimeout(timer);
    try {
      return await work(opened);
    } finally {
      if (--opened.uses === 0) rest(opened);
      // The reply waits for the store, so a caller who is told of a refusal finds it on every replica.
      await health.storing;
    }
  }

  /** The open connection, unless the caller has connected again or disconnected since it was opened. */
  function openedWith(account: Account): Opened | undefined {
    return isConnected(entry, account) && current?.accountId === (account.id ?? "") ? current : undefined;
  }

  function open(account: Account): Opened {
    const { id = "", values = {} } = account;
    release();
    if (isClosed) throw new CodemodeError("cancelled", `The server "${name}" was closed.`);
    if (!isConnected(entry, account)) {
      const message = [
        `The server "${name}" needs the user's own account.`,
        whyUnsendable(entry, values),
        `${advice("connect it")}, then try again.`,
      ]
        .filter(Boolean)
        .join(" ");
      throw new CodemodeError("upstream", message, { needsAccount: true });
    }
    admit(connection, context);
    const own = { id, logins: accounts, advice: advice("connect it again") };
    // Its messages also hide the caller's values.
    const hidden = Object.values(values).filter((value) => value.length >= MIN_SECRET_CHARS);
    const config = (): Config => ({ ...context.config(), secrets: [...context.config().secrets, ...hidden] });
    // Other callers read this reason, so even a short value is hidden there.
    const maskAll = masker(Object.values(values));
    const onUse = ({ reason, reasonForAll, ...rest }: Use): void =>
      health.note(id, {
        ...rest,
        // An error is worded for a model, and a state for the person themselves.
        reason: reason?.replace(own.advice, "Connect your account again in the console"),
        reasonForAll: reasonForAll && maskAll(reasonForAll),
      });
    const source = openEntry(
      { ...withCallerValues(entry, values), account: own },
      { ...context, config, onUse },
    );
    if (entry.transport.type === "stdio") server.processes.set(source, health);
    return (current = { source, accountId: id, mask: masker(config().secrets), uses: 0 });
  }

  function rest(opened: Opened): void {
    if (opened !== current) return end(opened);
    connection.idleSinceMs = performance.now();
    timer = setTimeout(release, timerDelay(context.config().settings.callerConnectionTimeout * 1000)).unref();
  }

  function release(): void {
    // A call that is under way keeps its connection, and closes it afterwards.
    if (current?.uses === 0) end(current);
    current = undefined;
    status = { state: "idle" };
    context.callerConnections.delete(connection);
    clearTimeout(timer);
  }

  function end({ source }: Opened): void {
    server.processes.delete(source);
    const closed: Promise<unknown> = Promise.allSettled([source.close()]).then(() => closing.delete(closed));
    closing.add(closed);
  }

  function page(): string | undefined {
    const url = context.consoleUrl();
    return url && `${url}#/accounts/${encodeURIComponent(name)}`;
  }

  function advice(what: string): string {
    const url = page();
    return url
      ? `Tell the user to open ${url} and ${what}`
      : `Tell the user to run \`codemode console\` and ${what} there`;
  }

  return {
    name,
    exposure: "object",
    status: () => current?.source.status() ?? status,
    listing: () => current?.source.listing(),
    load: (options) => use(({ source }) => source.load({ refresh: options?.refresh })),
    probe: (options) => use(({ source }) => source.probe!(options)),
    // Whether the server is up is known even where the store cannot be read.
    lastUses: () =>
      read().then(
        (account) => health.lastUses(isConnected(entry, account)),
        () => ({ server: server.last.use }),
      ),
    storedFailure: () => server.last.storedFailure(),
    call: (tool, args, call) =>
      use(async ({ source, mask }) => {
        const result = await source.call(await asListed(tool, source), args, call);
        return result.isError ? mapText(result, mask) : result;
      }),
    getPrompt: (prompt, args) => use(({ source }) => source.getPrompt!(prompt, args)),
    resources: {
      list: () => use(({ source }) => source.resources!.list()),
      read: (uri) => use(({ source }) => source.resources!.read(uri)),
    },
    async accountPage() {
      const account = await read();
      if (current && !openedWith(account)) release();
      return isConnected(entry, account) ? undefined : page();
    },
    rootsChanged: () => current?.source.rootsChanged?.(),
    async close() {
      isClosed = true;
      // `release` leaves a connection that is in use open.
      if (current?.uses) end(current);
      release();
      await Promise.all(closing);
    },
  };
}

/** Counts the connection among the gateway's. Those that have been idle longest make room for it. */
function admit(connection: CallerConnection, context: SourceContext): void {
  const { callerConnections: all } = context;
  const { maxCallerConnections } = context.config().settings;
  const idle = [...all].filter(({ idleSinceMs }) => idleSinceMs !== undefined);
  for (const oldest of idle.toSorted((a, b) => a.idleSinceMs! - b.idleSinceMs!))
    if (all.size >= maxCallerConnections) oldest.release();
  if (all.size >= maxCallerConnections) {
    const what = `All ${count(maxCallerConnections, "connection")} with callers' own accounts are in use`;
    throw limitError("maxCallerConnections", `${what}. Try again shortly`);
  }
  all.add(connection);
}

/** The call may have been checked against an earlier connection's listing, so a tool that differs now is refused. */
async function asListed(tool: Tool, source: ToolSource): Promise<Tool> {
  const checked = tool.declared ?? tool;
  const listing = source.listing() ?? (await source.load());
  const tools = isFor("model", tool) ? listing.tools : allToolsOf(listing);
  const listed = tools.find(({ name }) => name === tool.name);
  if (listed?.inputSchema === tool.inputSchema) return tool;
  if (listed && (listed.effect === "read" || listed.effect === checked.effect))
    return Object.assign(Object.create(listed), { effect: tool.effect, declared: listed });
  const message = `${source.name}.${tool.name} was not called: the server has changed it. Call it again.`;
  throw new CodemodeError("upstream", message, { mayHaveRun: false });
}
