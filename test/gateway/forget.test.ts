import { expect, test } from "vitest";
import { attend } from "../../src/runs/lifecycle/attend.ts";
import { join, startInProcess, tokensOf } from "../doors/http/team.ts";

const { url, gateway } = await startInProcess(
  { http: { tokens: tokensOf("ada", "bob") } },
  { tools: { ping: () => "pong" } },
);

test("forgetting a caller ends their sandbox and their journal, and nobody else's", async () => {
  const [ada, bob] = [await join(url, "ada"), await join(url, "bob")];
  await Promise.all([ada.execute("await ping()"), bob.execute("await ping()")]);
  const { pid } = gateway.executor.caller("ada").liveSessions[0]!;
  const view = gateway.generation.of("ada");
  const workspace = view.workspaceOf("ada");

  await gateway.forget("ada");
  expect(gateway.executor.callers.map(({ name }) => name)).toEqual(["bob"]);
  expect(() => process.kill(pid!, 0)).toThrow("ESRCH");
  expect(gateway.generation.of("ada")).not.toBe(view);
  expect(gateway.generation.workspaceOf("ada")).not.toBe(workspace);
  expect((await ada.execute("len(codemode.calls)")).text).toMatch(/^0/);
  expect((await bob.execute("len(codemode.calls)")).text).toBe("1");
});

test("a request that still holds a forgotten caller starts no run", async () => {
  const held = gateway.executor.caller("ada");
  await gateway.forget("ada");
  await expect(held.submit({ code: "1" })).rejects.toThrow("Nothing was run");
});

test("forgetting a caller whose sandbox is still starting leaves neither a run nor a sandbox", async () => {
  const held = gateway.executor.caller("ada");
  const run = await held.submit({ code: "import asyncio\nawait asyncio.sleep(600)" });
  await gateway.forget("ada");
  expect(run.report().error?.code).toBe("cancelled");
  expect(held.liveSessions).toEqual([]);
});

test("the variables of a run that has only just ended outlast its caller being forgotten", async () => {
  const run = await gateway.executor.caller("ada").submit({ code: "rows = list(range(200_000))" });
  await attend(run, {});
  await gateway.forget("ada");
  expect((await (await join(url, "ada")).execute("len(rows)")).text).toBe("200000");
});
