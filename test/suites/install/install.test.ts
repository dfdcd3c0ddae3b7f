import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { packageRoot } from "../../../src/core/paths.ts";
import { tempFolder } from "../../support/folders.ts";

const INSTALL_MS = 600_000;

/** npm keeps the user's own set-up, for its index and cache. */
const env = { ...process.env, HOME: process.env.CODEMODE_REAL_HOME ?? process.env.HOME };

async function run(cwd: string, command: string, args: string[], more = {}) {
  return (await promisify(execFile)(command, args, { cwd, env: { ...env, ...more } })).stdout;
}

async function tarball() {
  const folder = tempFolder();
  const name = await run(packageRoot, "npm", ["pack", "--silent", "--pack-destination", folder]);
  return join(folder, name.trim().split("\n").at(-1)!);
}

test.each([
  ["npm pack", tarball],
  ["a git URL", async () => `git+${pathToFileURL(packageRoot).href}`],
])(
  "installed from %s, it runs the example and the library",
  async (_, source) => {
    const project = tempFolder({ "package.json": { private: true } });
    await run(project, "npm", ["install", "--no-audit", "--no-fund", await source()]);
    const installed = join(project, "node_modules/codemode");
    const memory = join(project, "memory.jsonl");
    const ownState = { MEMORY_FILE_PATH: memory, XDG_CACHE_HOME: join(project, "cache") };

    const example = [
      "run",
      "--config",
      join(installed, "mcp.example.json"),
      join(installed, "examples/orders.py"),
    ];
    const totals = await run(project, join(project, "node_modules/.bin/codemode"), example, ownState);
    expect(JSON.parse(totals)).toEqual({ globex: 280, acme: 200, initech: 50 });
    expect(readFileSync(memory, "utf8")).toContain("ordered 280.00");

    const program = `import { PythonSandbox } from "codemode";
      const sandbox = new PythonSandbox();
      console.log((await sandbox.execute("6 * 7")).output);
      await sandbox.close();`;
    expect(await run(project, process.execPath, ["--input-type=module", "-e", program], ownState)).toBe(
      "42\n",
    );
  },
  INSTALL_MS,
);
