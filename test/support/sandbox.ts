// Real sandboxes for tests. They run the built guest, so `npm run build` comes first.
import { afterAll } from "vitest";
import { DEFAULT_LIMITS } from "../../src/core/limits.ts";
import type { GuestRequest, Script, Service, SessionSetup } from "../../src/core/sandbox.ts";
import { Pool, type PoolOptions } from "../../src/sandbox/pool.ts";

export const testSetup: SessionSetup = {
  globals: {},
  env: {},
  recursionLimit: DEFAULT_LIMITS.recursionLimit,
  maxNesting: DEFAULT_LIMITS.maxNesting,
  folders: [],
  packages: [],
  autoLoadPackages: false,
};

export interface RunOptions extends Partial<Omit<Script, "code">> {
  /** Added to the sandbox's own service. */
  service?: Service;
  signal?: AbortSignal;
  onOutput?: (text: string) => void;
}

const pools: Pool[] = [];
afterAll(() => Promise.all(pools.map((pool) => pool.close())));

/** A pool with no spare, closed when the test file ends. */
export function testPool(options: Partial<PoolOptions> = {}): Pool {
  const pool = new Pool({ memoryLimit: DEFAULT_LIMITS.memoryLimit, log() {}, spares: 0, ...options });
  pools.push(pool);
  return pool;
}

/** A sandbox whose `run` gives the script's end with what it printed, and rejects if the sandbox dies. */
export async function startSandbox(
  service: Service = {},
  setup: Partial<SessionSetup> = {},
  pool = testPool(),
) {
  const sandbox = await pool.take({ ...testSetup, ...setup });

  async function run(code: string, { service: extra, signal, onOutput, ...script }: RunOptions = {}) {
    const printed = { stdout: "", stderr: "" };
    const output: Service = {
      "run.output"({ params, body }: GuestRequest<{ stream: "stdout" | "stderr" }>) {
        const text = Buffer.from(body).toString();
        printed[params.stream] += text;
        onOutput?.(text);
      },
    };
    const end = await sandbox.run(
      { code, maxValueChars: DEFAULT_LIMITS.maxOutputChars, wantsData: true, ...script },
      { ...output, ...service, ...extra },
      signal ?? new AbortController().signal,
    );
    return { ...end, ...printed };
  }

  return { sandbox, run };
}

export type TestSandbox = Awaited<ReturnType<typeof startSandbox>>;
