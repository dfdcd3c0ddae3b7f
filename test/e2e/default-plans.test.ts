// What a user and a model meet under the settings that `init` writes by default.
import { describe, expect, test } from "vitest";
import { applyMoves } from "../../src/config/setup/apply.ts";
import { planMoves } from "../../src/config/setup/plan.ts";

import { world } from "../config/world.ts";
import { codemode } from "../support/cli.ts";
import { startHost } from "../support/host.ts";
import { mockServer } from "../support/servers.ts";
import { rowsIn } from "./kills.ts";
import { project } from "./restarting.ts";

const SETTINGS = { approve: "plan", policy: { ask: ["@write"] } } as const;
/** Each write ends a stage, since the script wants to see how it went. */
const LOOP = "for n in range(3):\n    try: await mock.append(row=n)\n    except codemode.ToolError: pass";

describe("a host that can ask", async () => {
  const { start, rowsFile } = project(SETTINGS);
  let asked: any[] = [];
  const { execute } = await start({
    elicit: (question) => (asked.push(question), { action: "accept", content: { decision: "run" } }),
  });

  test("is asked once about a loop whose tool the user allows for the run", async () => {
    asked = [];
    await execute(LOOP);
    expect(asked).toHaveLength(1);
    expect(asked[0].requestedSchema.properties.decision.enum).toContain("run");
    expect(rowsIn(rowsFile)).toEqual([0, 1, 2]);
  });

  test("is asked again in the next run, and about another tool", async () => {
    asked = [];
    await execute(`${LOOP}\nawait mock.slow_write(i="a", ms=1)`);
    expect(asked.map(({ message }) => /mock\.\w+/.exec(message)![0])).toEqual([
      "mock.append",
      "mock.slow_write",
    ]);
  });
});

describe("a host that cannot ask", async () => {
  const { execute } = await project(SETTINGS).start();
  const run = (code: string) => execute({ code, session: code });

  test("learns that the plan was sent, though the script shows nothing", async () => {
    const { resume } = await run("for n in range(2): await mock.append(row=n)");
    await codemode(["approve", resume, "--yes"]);
    expect((await execute({ resume })).text).toBe("[2 writes were approved and sent: mock.append ×2]");
  });

  test("approve --always takes a plan only if one exception covers all of it", async () => {
    const { resume } = await run("for ms in (1, 2): await mock.slow_write(i='a', ms=ms)");
    expect((await codemode(["approve", resume, "--always"])).stderr).toContain("that --any names");
    expect((await codemode(["approve", resume, "--always", "--any", "ms"])).code).toBe(0);
    await execute({ resume });
    expect((await run("await mock.slow_write(i='a', ms=3)")).text).not.toContain("Parked");
    expect((await run("await mock.slow_write(i='b', ms=3)")).text).toContain("Parked");
  });
});

describe("after init", () => {
  async function moved() {
    const place = world({
      "~/.claude.json": { mcpServers: { mock: mockServer(), "old-crm": mockServer() } },
      ".claude/settings.json": { permissions: { deny: ["mcp__old-crm"] } },
    });
    await applyMoves(await planMoves("claude-code", place.project), {});
    return place.project;
  }

  test("a script that names a barred server learns why, and is not led to another", async () => {
    const { execute } = await startHost({ cwd: await moved(), args: ["--profile", "claude-code"] });
    await execute("await mock.rows()");
    for (const code of ["await old_crm.rows()", 'await codemode.describe("old-crm")']) {
      const { text } = await execute(code);
      expect(text).toContain(`Claude Code's own settings keep the server "old-crm" from being used here.`);
      expect(text).not.toContain("mock");
    }
  });

  test("doctor with no flag says which servers it did not try", async () => {
    const { code, stdout } = await codemode(["doctor"], { cwd: await moved() });
    expect(stdout).toContain("codemode doctor --profile claude-code");
    expect(code).toBe(0);
  });
});
