import { join } from "node:path";
import { type HostOptions, startHost } from "../support/host.ts";
import { tempFolder } from "../support/folders.ts";
import { mockServer } from "../support/servers.ts";

/** A project whose `mock` keeps its rows in a file, so that they outlive a gateway. */
export function project(codemode: object = {}) {
  const rowsFile = join(tempFolder({ rows: "" }), "rows");
  const config = { mcpServers: { mock: { ...mockServer(), env: { MOCK_ROWS: rowsFile } } }, codemode };
  const cwd = tempFolder({ ".mcp.json": config });
  async function start(options: HostOptions = {}) {
    const host = await startHost({ cwd, ...options });
    const gone = new Promise((resolve) => Object.assign(host.client, { onclose: resolve }));
    return { ...host, kill: () => (process.kill(host.pid, "SIGKILL"), gone) };
  }
  return { cwd, config, rowsFile, start };
}
