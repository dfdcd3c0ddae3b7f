import { availableParallelism } from "node:os";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { untilAborted } from "../../platform/abort.ts";
import type { ServerConfig } from "../../core/config.ts";
import { CodemodeError } from "../../core/errors.ts";
import { ServerQueue } from "../../platform/queue.ts";
import type { Use } from "../../core/health.ts";
import type { CallContext, SourceStatus } from "../../core/source.ts";
import { DeliveryError, notRun } from "../delivery-error.ts";
import { type OpenWire, OversizedReply, RPC_CODES, RpcError } from "./wire.ts";
import { Connection, type Offer } from "./connection.ts";
import { withDeadline } from "../deadline.ts";
import { adviceFor, Failures } from "./failures.ts";
import type { UpstreamContext } from "../kind.ts";
import { Reopener } from "./reopen.ts";
import { type ServerTraits, statusOf, UseWatcher } from "./watcher.ts";

/** The pause after a failed start doubles from the first figure to the last. */
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30_000;
/** A call waits for a pause up to this long. If more of the pause is left, the call fails at once. */
const PATIENCE_MS = 2000;
/** Some servers announce a change whenever they are listed. After this many unchanged offers, the reading stops. */
const MAX_REPEATS = 3;
/** HTTP statuses after which the next route is tried, and statuses that a login can cure. */
const WRONG_ROUTE = [400, 404, 405, 406];
const LOCKED_OUT = [401, 403];

/** A hundred background starts at once would slow the gateway's first answer, so only a few run at a time. */
const backgroundStarts = new ServerQueue(() => Math.max(2, availableParallelism() - 1));
/** How long a start keeps its place. One that takes longer is waiting for something other than the CPU. */
const TURN_MS = 1000;

export interface Server
  extends ServerTraits, Pick<ServerConfig, "name" | "callTimeoutMs" | "startTimeoutMs"> {
  /** The ways to reach it, in the order to try them. */
  routes(): Promise<OpenWire[]> | OpenWire[];
  /** Whether it lists its tools only to someone with a key. */
  needsKey?(): Promise<boolean>;
}

/** Keeps one connection to a server: made on first use, and made again on the next use after it is lost. */
export class Link {
  status: SourceStatus = { state: "idle" };
  /** The connection, while it is ready. */
  live: Connection | undefined;
  readonly failures: Failures;
  readonly #watcher: UseWatcher;
  readonly #server: Server;
  readonly #context: UpstreamContext;
  readonly #onOffer: (offer: Offer) => void;
  readonly #connections = new Set<Connection>();
  readonly #closing = new AbortController();
  readonly #reopener = new Reopener(() => this.connect(), this.#closing.signal);
  #starting: Promise<Connection> | undefined;
  #queued: AbortController | undefined;
  #refreshing: Promise<void> | undefined;
  #isStale = false;
  #loggedFailure: string | undefined;
  #failedStarts = 0;
  #retryAt = 0;

  constructor(server: Server, context: UpstreamContext, onOffer: (offer: Offer) => void) {
    this.failures = new Failures(server.name, context);
    this.#watcher = new UseWatcher(context, this.failures, server, this.#closing.signal);
    this.#server = server;
    this.#context = context;
    this.#onOffer = onOffer;
  }

  /** Resolves once the server is ready and its latest offer has been passed on. */
  async connect(): Promise<Connection> {
    this.#queued?.abort();
    await this.#refreshing;
    return this.live ?? (this.#starting ??= this.#start().finally(() => (this.#starting = undefined)));
  }

  /** Connects after the background starts that are queued already. A call to `connect` skips the queue. */
  async connectInTurn(): Promise<Connection> {
    if (this.status.state !== "idle") return this.connect();
    this.status = { state: "starting" };
    const { signal } = (this.#queued = new AbortController());
    const turn = nextTurn().then(() => backgroundStarts.enter(true, this, signal));
    const leave = await turn.catch(() => undefined);
    if (!leave) return this.connect();
    setTimeout(leave, TURN_MS).unref();
    return this.connect().finally(leave);
  }

  /**
   * Sends a request, connecting first if need be. If the connection is lost, a read is sent once more, and so is a write
   * that cannot have run. Rejects with a `CodemodeError`, unless `onRefusal` turns a JSON-RPC error into a result.
   */
  async deliver<T>(
    send: (connection: Connection) => Promise<T>,
    isRead: boolean,
    call?: CallContext,
    onRefusal?: (error: RpcError) => T,
  ): Promise<T> {
    const signal = call?.signal;
    let mayHaveRun = false;
    for (let isRepeat = false; ; isRepeat = true) {
      let connection: Connection | undefined;
      try {
        signal?.throwIfAborted();
        const ready = (isRepeat ? undefined : this.live) ?? (await untilAborted(this.connect(), signal));
        if (ready.roots.catchingUp) await untilAborted(ready.roots.catchingUp, signal);
        connection = ready;
        this.#reopener.noteUse();
        return await this.#watcher.request(ready, call, () => send(ready));
      } catch (error) {
        if (error instanceof RpcError) {
          if (!isRepeat && error.code === RPC_CODES.headerMismatch) {
            // The tool's headers have changed since it was listed.
            this.refresh();
            continue;
          }
          if (onRefusal) return onRefusal(error);
          throw this.failures.of(error, { mayHaveRun: false });
        }
        const fault = error instanceof DeliveryError ? error.fault : undefined;
        if (connection) mayHaveRun ||= fault?.mayHaveRun ?? true;
        if (connection && fault?.isLost) this.#retire(connection);

        if (signal?.aborted) throw new CodemodeError("cancelled", "The call was cancelled.", { mayHaveRun });
        if (error instanceof CodemodeError) throw error;
        if (error instanceof OversizedReply) throw this.failures.oversized();
        if (fault?.isLost && !isRepeat && (isRead || !mayHaveRun)) continue;
        const lastWords = fault?.isLost ? connection?.peer.wire.lastWords?.() : undefined;
        throw this.failures.of(error, { mayHaveRun, advice: adviceFor(isRead, mayHaveRun), lastWords });
      }
    }
  }

  /** Asks the server for its tools now, even during the pause after a failed start. */
  async check(): Promise<Use> {
    this.#retryAt = 0;
    if (this.live) this.refresh();
    await this.connect();
    return this.#watcher.lastListing!;
  }

  /** Reads the offer again. If it changes during the reading, it is read once more, however often it changed. */
  refresh(): void {
    this.#isStale = true;
    if (this.live) this.#refreshing ??= this.#reread(this.live).finally(() => (this.#refreshing = undefined));
  }

  /** A connection that is still starting may have asked for the roots already. */
  rootsChanged(): void {
    for (const connection of this.#connections) connection.roots.onChange(connection === this.live);
  }

  #lost(connection: Connection): void {
    this.#watcher.lost(connection);
    if (this.#server.isRemote) void this.#reopener.reopen();
  }

  /** Later calls get a new connection. Calls in flight keep the old one, whose answers say whether they ran. */
  #retire(connection: Connection): void {
    this.#forget(connection);
    connection.peer.retire();
  }

  #forget(connection: Connection): void {
    if (this.live !== connection) return;
    this.live = undefined;
    this.status = { state: "idle" };
  }

  async close(): Promise<void> {
    this.#closing.abort(notRun("was closed"));
    this.#queued?.abort();
    await Promise.all([...this.#connections].map((connection) => this.#drop(connection)));
  }

  async #start(): Promise<Connection> {
    const pauseMs = this.#retryAt - performance.now();
    if (pauseMs > PATIENCE_MS && this.status.state === "failed") {
      const next = `It is tried again on its first use after ${Math.ceil(pauseMs / 1000)} s.`;
      throw new CodemodeError("upstream", `${this.status.reason}\n${next}`, { mayHaveRun: false });
    }
    if (pauseMs > 0) await sleep(pauseMs);

    this.status = { state: "starting" };
    const startedAt = performance.now();
    const endUse = this.#watcher.beginStart();
    let connection: Connection | undefined;
    try {
      let firstRefusal: unknown;
      for (const open of await this.#server.routes()) {
        this.#closing.signal.throwIfAborted();
        this.#isStale = false;
        const { roots, showsApps } = this.#context;
        const opened = (connection = new Connection(open, roots, () => this.refresh(), showsApps));
        opened.peer.ended.addEventListener("abort", () => {
          if (this.live === opened) this.#lost(opened);
          void this.#drop(opened);
        });
        this.#connections.add(opened);
        try {
          const offer = await this.#inTime(connection.start());
          this.#failedStarts = 0;
          this.#loggedFailure = undefined;
          this.live = connection;
          this.status = { state: "ready", startMs: Math.round(performance.now() - startedAt) };
          endUse();
          this.#onOffer(offer);
          if (this.#isStale) this.refresh();
          return connection;
        } catch (error) {
          void this.#drop(connection);
          if (!WRONG_ROUTE.includes(statusOf(error))) throw error;
          firstRefusal ??= error;
        }
      }
      throw firstRefusal;
    } catch (error) {
      const failure = this.#failed(error, connection?.peer.wire.lastWords?.());
      endUse({ error, reason: failure.message });
      throw failure;
    }
  }

  async #drop(connection: Connection): Promise<void> {
    this.#forget(connection);
    await connection.peer.close();
    this.#connections.delete(connection);
  }

  #failed(error: unknown, lastWords: string | undefined): CodemodeError {
    const failure = this.failures.of(error, { mayHaveRun: false, lastWords });
    // There is no pause after a 401 or 403, so that the first call after a login works.
    const pauseMs = LOCKED_OUT.includes(statusOf(error)) ? 0 : FIRST_PAUSE_MS * 2 ** this.#failedStarts++;
    this.#retryAt = performance.now() + Math.min(pauseMs, LONGEST_PAUSE_MS);
    this.status = { state: "failed", reason: failure.message };
    if (this.#closing.signal.aborted) return failure;
    if (failure.message !== this.#loggedFailure)
      this.#context.log(this.#context.lazy ? "debug" : "warning", failure.message);
    this.#loggedFailure = failure.message;
    this.#context.onChange();
    return failure;
  }

  async #reread(connection: Connection): Promise<void> {
    const endUse = this.#watcher.beginListing(connection);
    try {
      let last: Offer | undefined;
      for (let repeats = 0; this.#isStale && repeats < MAX_REPEATS;) {
        this.#isStale = false;
        const offer = await this.#inTime(connection.fetchOffer());
        repeats = isDeepStrictEqual(offer, last) ? repeats + 1 : 0;
        last = offer;
        this.#onOffer(offer);
      }
      endUse();
    } catch (error) {
      endUse(error);
      this.#context.log("debug", `${this.#server.name}: its changed tools could not be listed.`);
      if (error instanceof DeliveryError && error.fault.isLost) this.#retire(connection);
    }
  }

  #inTime(offer: Promise<Offer>): Promise<Offer> {
    const { startTimeoutMs } = this.#server;
    const limitMs = startTimeoutMs ?? this.#context.config().settings.startTimeout * 1000;
    const limit = startTimeoutMs ? "the start timeout in its entry" : 'the "startTimeout" setting';
    return withDeadline(limitMs, limit, this.#closing.signal, (late) => untilAborted(offer, late));
  }
}
