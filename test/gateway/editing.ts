import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { configFrom } from "../../src/config/load.ts";
import type { CodeModeOptions, Settings } from "../../src/index.ts";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";
import { mockServer } from "../support/servers.ts";

/** A mock server whose rows can be read from outside. */
export function target() {
  const file = join(tempFolder(), "rows");
  const rows = (): any[] =>
    existsSync(file)
      ? readFileSync(file, "utf8")
          .split("\n")
          .filter(Boolean)
          .map((row) => JSON.parse(row))
      : [];
  return { entry: { ...mockServer(), env: { MOCK_ROWS: file } }, rows };
}

/** A gateway, and a way to edit its config. */
export function editable(mcpServers: object, settings: Settings = {}, options: CodeModeOptions = {}) {
  const cwd = tempFolder();
  const codemode = startGateway(mcpServers, settings, { cwd, ...options });
  const edit = async (servers: object, next: Settings = {}) =>
    (await codemode.gateway).configure(await configFrom({ mcpServers: servers, codemode: next }, cwd));
  return { codemode, edit };
}
