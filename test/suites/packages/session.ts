import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { DEFAULT_SETTINGS, type Settings } from "../../../src/core/settings.ts";
import { withRoundedDecimals } from "../../../src/platform/json.ts";
import { networkService } from "../../../src/services/network/service.ts";
import { packageService } from "../../../src/services/packages/service.ts";
import { serveIndex, wheelFile } from "../../services/packages/index-server.ts";
import { tempFolder } from "../../support/folders.ts";
import { startSandbox, testPool } from "../../support/sandbox.ts";

if (!process.env.CODEMODE_WHEELS)
  throw new Error("Run this suite with .ci/packages, which fetches its wheels.");
export const wheelsFolder = process.env.CODEMODE_WHEELS;
export const realWheels = readdirSync(wheelsFolder).map((name) =>
  wheelFile(name, readFileSync(join(wheelsFolder, name))),
);

vi.stubEnv("XDG_CACHE_HOME", tempFolder());
const pool = testPool();
const emptyMirror = await serveIndex([]);

/** A new gateway's services and one sandbox, on the test file's own cache. */
export async function startSession(overrides: Partial<Settings>) {
  const settings = { ...DEFAULT_SETTINGS, pyodideMirror: emptyMirror.mirror, ...overrides };
  const { signal } = new AbortController();
  const service = { ...packageService({ settings, pool, log() {}, signal }), ...networkService(settings) };
  const { run } = await startSandbox(
    service,
    { packages: settings.packages, globals: settings.globals },
    pool,
  );
  return {
    async value(code: string) {
      const { value, error, stderr } = await run(code);
      expect(error?.text ?? stderr).toBe("");
      return withRoundedDecimals(value?.data ?? null);
    },
    failure: async (code: string) => (await run(code)).error?.text,
  };
}
