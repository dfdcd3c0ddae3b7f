import { execFileSync } from "node:child_process";
import { expect, test, vi } from "vitest";
import { startHost } from "../../support/host.ts";
import { fixtureServer, mockServer, serverConfig } from "../../support/servers.ts";
import { eventually, json, open } from "./harness.ts";

/** Parent by process id, of all but zombies: a container may have no init to collect them. */
function processes(): Map<number, number> {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" }).trim().split("\n");
  const living = rows.map((row) => row.trim().split(/\s+/)).filter(([, , state]) => !state?.startsWith("Z"));
  return new Map(living.map(([pid, parent]) => [Number(pid), Number(parent)]));
}

function treeOf(pid: number, all = processes()): number[] {
  return [pid, ...[...all].flatMap(([child, parent]) => (parent === pid ? treeOf(child, all) : []))];
}

test.concurrent.each(["EOF", "SIGTERM", "SIGKILL"])(
  "no process outlives a gateway that ends by %s",
  async (ending) => {
    const mcpServers = { stubborn: fixtureServer("stubborn.mjs"), mock: mockServer() };
    const host = await startHost({ config: { mcpServers } });
    const grandchild = Number((await host.execute("await mock.get()\n(await stubborn.stats()).pid")).text);
    const tree = treeOf(host.pid);
    expect(tree).toContain(grandchild);

    if (ending === "EOF") host.client.transport._process.stdin.end();
    else process.kill(host.pid, ending);
    await vi.waitFor(() => expect([...processes().keys()].filter((pid) => tree.includes(pid))).toEqual([]), {
      timeout: 60_000,
      interval: 200,
    });
  },
);

test("closing an upstream ends a grandchild that ignores EOF and SIGTERM", async () => {
  const stubborn = open(serverConfig("stubborn", fixtureServer("stubborn.mjs")));
  const { pid } = await json(stubborn, "stats");
  await stubborn.close();
  await eventually(() => processes().has(pid)).toBe(false);
});
