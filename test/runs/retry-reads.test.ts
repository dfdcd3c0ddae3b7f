// `mock.set` stands for a browser's navigation, and `mock.get` for a look at the page.
import { describe, expect, test } from "vitest";
import { startGateway } from "../support/gateway.ts";
import { mockServer, serverWithTools } from "../support/servers.ts";

const unannotated = ["set", "append"].map((name) => ({ name, inputSchema: { type: "object" } }));
const gateway = startGateway({
  mock: mockServer(),
  browser: { ...mockServer(), repeatable: ["set"] },
  form: { ...serverWithTools(unannotated), repeatable: ["set"] },
});
const lines = (server: string, steps: string) =>
  steps
    .split(" ")
    .map((step) => {
      if (step === "look") return `seen.append((await ${server}.get()).v)`;
      return step.startsWith("+")
        ? `await ${server}.append(row="${step}")`
        : `await ${server}.set(v=${step})`;
    })
    .join("\n");

async function retry(server: string, first: string, second: string) {
  const failed = await gateway.execute(`seen = []\n${lines(server, first)}\n1 / 0`);
  const code = `seen = []\n${lines(server, second)}\nseen`;
  return { ...(await gateway.execute(code, { resume: failed.id })), code };
}

describe("a read in a retry", () => {
  test.each([
    ["1 look 2 look", "1 look 2 look", [1, 2]],
    ["1 look 2 look", "2 look", [2]],
    ["1 look 2", "1 2 look", [2]],
    ["1 look", "1 look look", [1, 1]],
    ["1 2", "look", [2]],
    ["1 look", "1 3 look", [3]],
  ])("after %s, the script %s sees %j", async (first, second, seen) => {
    expect((await retry("mock", first, second)).output).toEqual(seen);
  });

  test.each([
    ["1 2", "1 look"],
    ["1 2 look", "1 look"],
    ["1 2", "2 1 look"],
    ["1 +a", "1 look"],
  ])("after %s, the script %s is stopped, and its way forward works", async (first, second) => {
    const { id, error, reply, code } = await retry("mock", first, second);
    expect([error?.code, reply]).toEqual(["resume", expect.stringContaining("mock is ahead of this script")]);
    const [line] = /codemode\.acknowledge\(\d+\)/.exec(reply)!;
    expect((await gateway.execute(`${line}\n${code}`, { resume: id })).error).toBeUndefined();
  });

  test.each([
    ["1 2", "1 look", [1]],
    ["1 look 2 look", "2 look 1 look 3 look", [2, 1, 3]],
    ["1 +a look 2 look +b", "1 +a 2 look +b", [2]],
    ["1 +a 2", "1 +a 3 look", [3]],
  ])("with a repeatable tool, after %s the script %s sees %j", async (first, second, seen) => {
    expect((await retry("browser", first, second)).output).toEqual(seen);
  });

  test.each([
    ["form", "1 +a", "1 +a +b", true],
    ["form", "1 +a", "1 +a 2 +b", false],
    ["form", "+a 1", "+a 1 +b", false],
    // This server says that its `set` destroys nothing.
    ["browser", "1 +a", "1 +a +b", false],
  ])(
    "on %s after %s, whether %s is stopped because a replayed write may be undone is %s",
    async (server, first, second, isStopped) => {
      const { id, error, reply, code } = await retry(server, first, second);
      if (!isStopped) return expect(error).toBeUndefined();
      expect(error?.message).toMatch(/^Stopped before form.append. form.set was sent again.*append/);
      const [line] = /codemode\.acknowledge\(\d+\)/.exec(reply)!;
      expect((await gateway.execute(`${line}\n${code}`, { resume: id })).error).toBeUndefined();
    },
  );

  test("is stopped where an earlier try has opened the page again since the write that it replays", async () => {
    const { id } = await retry("form", "1 +a", "1 +a +b");
    const { error } = await gateway.execute(lines("form", "+a +b"), { resume: id });
    expect(error?.message).toContain("form.set was sent again after form.append");
  });

  test("is stopped where a repeatable call of the earlier try is ahead", async () => {
    expect((await retry("browser", "1 +a 2", "1 +a look")).error?.code).toBe("resume");
  });
});

test("tasks that read and write in turn are replayed whole, though they would interleave in a new order", async () => {
  const code = `import asyncio
async def work(i):
    await mock.slow_read(i=i, ms=(7 - i) * 20)
    await mock.append(row=i)
    return (await mock.echo(i=i)).i, (await mock.set(v=i)).v
done = await asyncio.gather(*map(work, range(8)))`;
  const failed = await gateway.execute(`${code}\n1 / 0`);
  const before = await gateway.execute("(await mock.stats()).calls");
  const { output } = await gateway.execute(`${code}\nlen(done)`, { resume: failed.id });
  expect([output, (await gateway.execute("(await mock.stats()).calls")).output]).toEqual([8, before.output]);
});
