// Keeps tests, and the processes that they start, away from the developer's own config and state.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { packageRoot } from "../../src/platform/paths.ts";

const home = mkdtempSync(join(tmpdir(), "codemode-home-"));

for (const name of ["CODEMODE_NESTED", "CLAUDE_CONFIG_DIR", "CODEX_HOME"]) delete process.env[name];
// Without BROWSER and over SSH, a gateway opens no page on the developer's screen.
delete process.env.BROWSER;
process.env.SSH_CONNECTION = "tests";
process.env.CODEMODE_REAL_HOME ??= process.env.HOME;
process.env.HOME = process.env.USERPROFILE = home;
process.env.XDG_CONFIG_HOME = join(home, "config");
process.env.XDG_STATE_HOME = join(home, "state");
process.env.XDG_DATA_HOME = join(home, "data");
// Shared, so that the whole suite builds one snapshot.
process.env.XDG_CACHE_HOME = join(packageRoot, ".cache");

afterAll(() => rmSync(home, { recursive: true, force: true, maxRetries: 3 }));
