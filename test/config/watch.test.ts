import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import type { LoadOptions } from "../../src/config/load.ts";
import { watchConfig } from "../../src/config/watch.ts";
import { codemode } from "../support/cli.ts";
import { messagesIn, namesIn, servers, USER_CONFIG, world } from "./world.ts";

const patience = { timeout: 60_000 };

async function watched(files: Parameters<typeof world>[0], options: Partial<LoadOptions> = {}) {
  const place = world(files);
  let config = await place.load(options);
  onTestFinished(watchConfig({ cwd: place.project, ...options }, config, (next) => (config = next)));
  return { ...place, names: () => namesIn(config), messages: () => messagesIn(config) };
}

it("takes up an edit, and a file in a folder that did not exist", async () => {
  const { write, names } = await watched({ ".mcp.json": servers("a") });
  write(".mcp.json", servers("b"));
  await expect.poll(names, patience).toEqual(["b"]);
  write(USER_CONFIG, servers("c"));
  await expect.poll(names, patience).toEqual(["b", "c"]);
});

it("keeps the working servers while a file is broken", async () => {
  const { write, names, messages } = await watched({ ".mcp.json": servers("a") });
  write(".mcp.json", '{ "mcpServers": ');
  await expect.poll(messages, patience).toMatch(/last working config.*\.mcp\.json:1:/);
  write(".mcp.json", { codemode: { timout: 1 } });
  await expect.poll(messages, patience).toMatch(/last working config.*timout/);
  expect(names()).toEqual(["a"]);
  write(".mcp.json", servers("a"));
  await expect.poll(messages, patience).toBe("");
});

it("takes up `codemode trust`", async () => {
  const { project, names } = await watched({ ".mcp.json": servers("a") }, { strictTrust: true });
  expect(names()).toEqual([]);
  await codemode(["trust", project, "--yes"]);
  await expect.poll(names, patience).toEqual(["a"]);
});

it("does not keep a process alive", async () => {
  const { project } = world();
  const program = fileURLToPath(new URL("watch-and-end.mjs", import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [program], { cwd: project });
  expect(stdout).toBe("watching\n");
});
