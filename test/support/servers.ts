import { join } from "node:path";
import type { ServerConfig } from "../../src/core/config.ts";
import { packageRoot } from "../../src/platform/paths.ts";
import { tempFolder } from "./folders.ts";

/** An entry of a config file's `mcpServers`. */
export interface ServerEntry {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

/** A program in test/fixtures/servers. */
export function fixtureServer(file: string, ...args: string[]): ServerEntry {
  return { command: process.execPath, args: [join(packageRoot, "test/fixtures/servers", file), ...args] };
}

/** The mock server. Its tools are in tools.mjs and its flags in mock.mjs. */
export function mockServer(...flags: string[]): ServerEntry {
  return fixtureServer("mock.mjs", ...flags);
}

/** A server that offers `tools` (or those in a JSON file), each of which echoes its arguments. */
export function serverWithTools(tools: unknown[] | string, ...flags: string[]): ServerEntry {
  const file = typeof tools === "string" ? tools : join(tempFolder({ "tools.json": tools }), "tools.json");
  return mockServer("--tools", file, ...flags);
}

export function filesystemServer(...folders: string[]): ServerEntry {
  return referenceServer("filesystem", folders);
}

export function memoryServer(file = join(tempFolder(), "memory.jsonl")): ServerEntry {
  return { ...referenceServer("memory", []), env: { MEMORY_FILE_PATH: file } };
}

export function everythingServer(transport = "stdio"): ServerEntry {
  return referenceServer("everything", [transport]);
}

/** An entry in its normal form, for tests that read no config file. */
export function serverConfig(
  name: string,
  entry: ServerEntry,
  rest: Partial<ServerConfig> = {},
): ServerConfig {
  return { name, transport: { type: "stdio", env: {}, ...entry }, ...rest };
}

function referenceServer(name: string, args: string[]): ServerEntry {
  const main = join(packageRoot, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
  return { command: process.execPath, args: [main, ...args] };
}
