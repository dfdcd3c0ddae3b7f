import { expect, test, vi } from "vitest";
import { Pool } from "../../../src/sandbox/pool.ts";
import { startGateway } from "../../support/gateway.ts";
import { mockServer, serverWithTools } from "../../support/servers.ts";

const echo = serverWithTools([{ name: "make", inputSchema: { type: "object", additionalProperties: true } }]);
const gateway = startGateway({ echo, mock: mockServer() });
const take = vi.spyOn(Pool.prototype, "take");

/** Gives the rows that the run has sent, and the sandboxes that it took besides the session's own. */
async function run(code: string, plan = true) {
  const before = (await gateway.execute("len(await mock.rows())")).output as number;
  take.mockClear();
  const ask = vi.fn<() => { action: "accept" }>(() => ({ action: "accept" }));
  const { error } = await gateway.execute(code, { plan, ask });
  expect(error).toBeUndefined();
  expect(ask).toHaveBeenCalledTimes(plan ? 1 : 0);
  const sandboxes = await Promise.all(take.mock.results.map(({ value }) => value));
  return { sandboxes, rows: (await gateway.execute(`(await mock.rows())[${before}:]`)).output };
}

test("strings and integers go into a text with no further sandbox", async () => {
  const code = `t = await echo.make(s="it's", n=-7, id=9007199254740993)\nawait mock.append(row=f"{t.s} {t.n} {t.id}")`;
  expect(await run(code)).toEqual({ rows: ["it's -7 9007199254740993"], sandboxes: [] });
});

test("one sandbox writes all other values of a run as Python does, and ends with the run", async () => {
  const code = String.raw`t = await echo.make(answer='{"2": 1e2, "1": [-0, 0.10000000000000000001, 1e400], "k": {"\\ud800\\u0378": null}}')
for key in ("2", "1", "k"): await mock.append(row=f"{t[key]} in {t}")`;
  const [plain, planned] = [await run(code, false), await run(code)];
  expect(planned.rows).toEqual(plain.rows);
  expect(planned.sandboxes).toHaveLength(1);
  await expect.poll(() => planned.sandboxes[0].death).toBeDefined();
});

test("a script's own Python has no say in the text", async () => {
  const { rows } = await run(`t = await echo.make(a=1)
codemode._results.AttrDict.__repr__ = lambda self: "something else"
await mock.append(row=f"{t}")`);
  expect(rows).toEqual(["{'a': 1}"]);
});
