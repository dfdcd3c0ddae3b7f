import { execFileSync, spawn } from "node:child_process";
import { chownSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, vi } from "vitest";
import { freePort } from "../../sources/mcp/web.ts";
import { tempFolder } from "../../support/folders.ts";

const NOBODY = 65_534;
export const PASSWORD = "a-long-test-password";

/** A real Gitea on loopback, which lasts until the test file ends. `source .ci/gitea` installs it. */
export async function startGitea() {
  const program = process.env.CODEMODE_TEST_GITEA!;
  const [folder, port] = [tempFolder(), await freePort()];
  const origin = `http://127.0.0.1:${port}`;
  const config = join(folder, "app.ini");
  const sections = {
    server: `HTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${port}\nROOT_URL = ${origin}/\nDISABLE_SSH = true\nOFFLINE_MODE = true`,
    database: `DB_TYPE = sqlite3\nPATH = ${folder}/gitea.db\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 20000`,
    security: "INSTALL_LOCK = true",
    "cron.update_checker": "ENABLED = false",
    log: "LEVEL = Error",
  };
  writeFileSync(
    config,
    Object.entries(sections)
      .map(([name, lines]) => `[${name}]\n${lines}\n`)
      .join(""),
  );
  // Gitea refuses to run as root.
  const owner = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (owner) for (const path of [folder, config]) chownSync(path, NOBODY, NOBODY);
  const options = {
    ...owner,
    cwd: folder,
    env: { HOME: folder, USER: "nobody", PATH: `${dirname(program)}:/usr/bin:/bin` },
  };
  const flags = ["--work-path", folder, "--config", config];
  const run = (...args: string[]) =>
    execFileSync(program, [...args, ...flags], { ...options, encoding: "utf8" });
  run("migrate");
  const child = spawn(program, ["web", ...flags], { ...options, stdio: "ignore" });
  afterAll(() => void child.kill("SIGKILL"));
  await vi.waitFor(() => fetch(`${origin}/api/v1/version`), { timeout: 60_000, interval: 200 });

  /** Makes an account, and gives its token. */
  function addUser(name: string): string {
    const account = ["--username", name, "--password", PASSWORD, "--email", `${name}@example.com`];
    run("admin", "user", "create", ...account, "--must-change-password=false");
    return run(
      "admin",
      "user",
      "generate-access-token",
      "--username",
      name,
      "--scopes",
      "all",
      "--raw",
    ).trim();
  }
  return { origin, addUser, entry: { openapi: `${origin}/swagger.v1.json`, baseUrl: `${origin}/api/v1` } };
}
