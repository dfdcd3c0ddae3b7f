import { setTimeout as sleep } from "node:timers/promises";
import { untilAborted } from "../core/abort.ts";
import { CodemodeError } from "../core/errors.ts";
import type { SourceStatus } from "../core/source.ts";
import { ChannelError, type OpenChannel } from "./channel.ts";
import { Connection } from "./connection.ts";
import { withDeadline } from "./deadline.ts";
import { Failures } from "./failures.ts";
import type { Entry } from "./listing.ts";
import { fetchOffer, type Offer } from "./offer.ts";
import type { UpstreamOptions } from "./options.ts";
import { queueStart } from "./start-queue.ts";

/** The pause after a failed start doubles from the first figure to the last. */
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30_000;
/** A use sits out a pause this short. During a longer one it fails at once. */
const PATIENCE_MS = 2000;
/** HTTP statuses that say "not this way", and those that a login changes. */
const WRONG_ROUTE = [400, 404, 405, 406];
const LOCKED_OUT = [401, 403];

/** The ways to reach a server, in the order to try them. */
export type Routes = () => Promise<OpenChannel[]> | OpenChannel[];

/** Keeps one connection to a server: made on first use, and made again on the next use after it is lost. */
export class Link {
  status: SourceStatus = { state: "idle" };
  /** The connection, while it is ready. */
  live: Connection | undefined;
  readonly #entry: Entry;
  readonly #routes: Routes;
  readonly #options: UpstreamOptions;
  readonly #onOffer: (offer: Offer) => void;
  readonly #connections = new Set<Connection>();
  #starting: Promise<Connection> | undefined;
  #skipQueue: (() => void) | undefined;
  #refreshing: Promise<void> | undefined;
  #isStale = false;
  #failedStarts = 0;
  #retryAt = 0;
  #isClosed = false;

  constructor(entry: Entry, routes: Routes, options: UpstreamOptions, onOffer: (offer: Offer) => void) {
    this.#entry = entry;
    this.#routes = routes;
    this.#options = options;
    this.#onOffer = onOffer;
  }

  /** Resolves once the server is ready and its latest offer has been passed on. */
  async connect(): Promise<Connection> {
    this.#skipQueue?.();
    await this.#refreshing;
    return this.live ?? (this.#starting ??= this.#start().finally(() => (this.#starting = undefined)));
  }

  /** As `connect`, but after the other starts that nobody waits for, unless this server is needed first. */
  async connectInTurn(): Promise<Connection> {
    if (this.status.state === "idle") {
      this.status = { state: "starting" };
      await new Promise<void>((resolve) => {
        const leaveQueue = queueStart(() => this.connect());
        this.#skipQueue = () => {
          leaveQueue();
          resolve();
        };
      });
    }
    return this.connect();
  }

  /** Reads the offer again. Changes that come meanwhile share one more reading. */
  refresh(): void {
    this.#isStale = true;
    if (this.live) this.#refreshing ??= this.#reread(this.live).finally(() => (this.#refreshing = undefined));
  }

  /** Later calls get a new connection. Those in flight stay, to learn whether they ran. */
  retire(connection: Connection): void {
    this.#forget(connection);
    connection.retire();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#skipQueue?.();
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
    let connection: Connection | undefined;
    try {
      const routes = await this.#routes();
      let firstRefusal: unknown;
      for (const open of routes) {
        connection = this.#open(open);
        try {
          this.#ready(connection, await this.#inTime(greet(connection)), startedAt);
          return connection;
        } catch (error) {
          void this.#drop(connection);
          if (!WRONG_ROUTE.includes(statusOf(error))) throw error;
          firstRefusal ??= error;
        }
      }
      throw firstRefusal;
    } catch (error) {
      throw this.#failed(error, connection?.lastWords());
    }
  }

  #forget(connection: Connection): void {
    if (this.live !== connection) return;
    this.live = undefined;
    this.status = { state: "idle" };
  }

  async #drop(connection: Connection): Promise<void> {
    this.#forget(connection);
    await connection.close();
    this.#connections.delete(connection);
  }

  #open(open: OpenChannel): Connection {
    if (this.#isClosed) throw new ChannelError("was closed", { mayHaveRun: false });
    this.#isStale = false;
    const connection: Connection = new Connection(open, {
      roots: this.#options.roots,
      onListChanged: () => this.refresh(),
      onEnd: () => void this.#drop(connection),
    });
    this.#connections.add(connection);
    return connection;
  }

  #ready(connection: Connection, offer: Offer, startedAt: number): void {
    this.#failedStarts = 0;
    this.live = connection;
    this.status = { state: "ready", startMs: Math.round(performance.now() - startedAt) };
    this.#onOffer(offer);
    if (this.#isStale) this.refresh();
  }

  #failed(error: unknown, lastWords: string | undefined): CodemodeError {
    const failure = new Failures(this.#entry.name, this.#options).of(error, { mayHaveRun: false, lastWords });
    // A login can come at any moment, and the use after it must work.
    const pauseMs = LOCKED_OUT.includes(statusOf(error)) ? 0 : FIRST_PAUSE_MS * 2 ** this.#failedStarts++;
    this.#retryAt = performance.now() + Math.min(pauseMs, LONGEST_PAUSE_MS);
    this.status = { state: "failed", reason: failure.message };
    if (!this.#isClosed) this.#options.onChange();
    return failure;
  }

  async #reread(connection: Connection): Promise<void> {
    try {
      while (this.#isStale) {
        this.#isStale = false;
        this.#onOffer(await this.#inTime(fetchOffer(connection)));
      }
    } catch {
      this.#options.log("debug", `${this.#entry.name}: its changed tools could not be listed.`);
    }
  }

  #inTime(offer: Promise<Offer>): Promise<Offer> {
    const { startTimeoutMs } = this.#entry;
    const limitMs = startTimeoutMs ?? this.#options.settings.startTimeout * 1000;
    const limit = startTimeoutMs ? "the start timeout in its entry" : 'the "startTimeout" setting';
    return withDeadline(limitMs, limit, (deadline) => untilAborted(offer, deadline));
  }
}

async function greet(connection: Connection): Promise<Offer> {
  await connection.start();
  return fetchOffer(connection);
}

function statusOf(error: unknown): number {
  return (error instanceof ChannelError && error.fault.status) || 0;
}
