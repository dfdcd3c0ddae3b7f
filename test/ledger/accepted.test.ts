import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { codemode } from "../support/cli.ts";
import { ASK, crmProject, READ_ONLY, testAccepted } from "./accepted.ts";

describe("two state folders with one SQLite file", () =>
  testAccepted(
    async () => undefined,
    (first, second) => {
      mkdirSync(join(first.state, "store"), { recursive: true });
      mkdirSync(second.state);
      symlinkSync(join(first.state, "store"), join(second.state, "store"));
      return second;
    },
  ));

test("with runs in memory, an exception and a pin outlast the gateway", async () => {
  const { offer, machine } = crmProject({ store: "memory", policy: ASK });
  const { start, env, verdict } = machine();
  const { execute, client } = await start();
  const { resume } = await execute("await crm.wipe(table=1)");
  await codemode(["approve", resume, "--always"], { env });
  await execute({ resume });
  await client.close();
  offer(READ_ONLY);
  expect(await verdict('{"table": 1}')).toContain("approved for good");
});

test.each([
  [{ readOnly: true }, /^deny/],
  [{ pinTools: true }, /cannot be compared.*held back/],
])("with %j, a store that cannot be read lets no claim count", async (settings, expected) => {
  const { offer, machine } = crmProject(settings);
  const { state, verdict } = machine();
  mkdirSync(join(state, "store", "runs.sqlite"), { recursive: true });
  offer(READ_ONLY);
  expect(await verdict()).toMatch(expected);
});

test("a host is not shown a changed tool from the cache", async () => {
  const { offer, machine } = crmProject({ policy: ASK, expose: ["crm.*"] });
  const { start, cli } = machine();
  await cli("tools");
  offer(READ_ONLY);
  await cli("tools");
  const { tools } = await (await start()).client.listTools();
  expect(tools[1]).toMatchObject({ name: "crm_wipe", annotations: { readOnlyHint: false } });
});
