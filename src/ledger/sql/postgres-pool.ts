import pg from "pg";
import { waysToConnect } from "./postgres-tls.ts";

/** Connections to one database, with or without TLS, as its URL allows and its server takes them. */
export class PostgresPool {
  readonly #url: string;
  readonly #options: pg.PoolConfig;
  /** One for each way to connect. They are made at the first use, where a mistake in the URL can be reported. */
  #pools: pg.Pool[] | undefined;
  #working: pg.Pool | undefined;

  constructor(url: string, options: pg.PoolConfig) {
    this.#url = url;
    this.#options = options;
  }

  async connect(): Promise<pg.PoolClient> {
    // Once its connections are gone, the server may be another, so the first way gets its turn again.
    if (this.#working?.totalCount) return this.#working.connect();
    this.#pools ??= waysToConnect(this.#url).map((way) => poolOf({ ...this.#options, ...way }));
    const failures: unknown[] = [];
    for (const pool of this.#pools) {
      try {
        const client = await pool.connect();
        this.#working = pool;
        return client;
      } catch (error) {
        if (isUnreachable(error)) throw error;
        failures.push(error);
      }
    }
    // What the server said, such as that the password is wrong, tells more than that it has no TLS.
    throw failures.find((error) => error instanceof pg.DatabaseError) ?? failures[0];
  }

  /** A client outside the pool, which connects in the way that worked last. */
  separateClient(): pg.Client {
    return new pg.Client(this.#working?.options);
  }

  async end(): Promise<void> {
    await Promise.all((this.#pools ?? []).map((pool) => pool.end()));
  }
}

function poolOf(config: pg.PoolConfig): pg.Pool {
  const pool = new pg.Pool({ ...config, allowExitOnIdle: true });
  // A lost connection shows in the next query.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
}

/** Another way would only wait as long again. The driver gives its timeouts no code. */
function isUnreachable(error: unknown): boolean {
  const { syscall, message } = Object(error);
  return syscall === "connect" || syscall === "getaddrinfo" || /timeout/.test(message);
}
