// A write whose answer looks like a failure, though its server did not say so.
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import type { Execution } from "../../src/index.ts";
import { description, inFile, post, recordingServer } from "../sources/api/stage.ts";
import { sendJson } from "../sources/mcp/web.ts";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";
import { startHost } from "../support/host.ts";

const KEY = "key-0123456789";
const locked = new Set<number>();
const saved: number[] = [];
const server = await recordingServer({
  "/save"(response, { body }) {
    const { n } = JSON.parse(String(body));
    if (n === 100) return sendJson(response, 200, { errors: Array(n).fill("A row is too wide. ".repeat(5)) });
    if (locked.has(n)) return sendJson(response, 200, { error: `Row ${n} is locked for ${KEY}` });
    saved.push(n);
    sendJson(response, 200, { id: n });
  },
});
const schema = { type: "object", properties: { n: { type: "integer" } } };
const db = {
  openapi: inFile(description({ "/save": post("save", "application/json", schema) })),
  baseUrl: server.origin,
  headers: { "x-api-key": KEY },
};
const gateway = startGateway(
  {},
  { apis: { db, trusted: { ...db, errorPatterns: [] } } },
  { tools: { validate: () => ({ ok: false }) } },
);
const LOOP = "len([await db.save(n=n) for n in range(1, 6)])";
const lineIn = (text: string): string => /codemode\.acknowledge\(\d+\)/.exec(text)![0];
const retry = ({ id }: Execution, code: string) => gateway.execute(code, { resume: id });
const planned = (code: string) => gateway.execute(code, { plan: true, ask: () => ({ action: "accept" }) });

beforeEach(() => {
  saved.length = 0;
  locked.clear();
  locked.add(2).add(4);
});

test("the script goes on and its value is kept, but the run fails", async () => {
  const { output, error, reply } = await gateway.execute(LOOP);
  expect(output).toBe(5);
  expect(error).toMatchObject({ code: "tool", message: expect.stringContaining("2 writes may have failed") });
  expect(reply).toMatch(/^5\n[^]*Row 2 is locked[^]*3 writes finished[^]*2 writes with an unknown outcome/);
  expect(reply).not.toContain(KEY);
});

test.each([LOOP, `${LOOP}\nassert mended`])(
  "a retry stops, and then sends only the flagged writes: %j",
  async (code) => {
    const failed = await gateway.execute(`mended = False\n${code}`);
    locked.clear();
    const stopped = await retry(failed, `mended = True\n${code}`);
    expect(stopped.error).toMatchObject({
      code: "resume",
      message: expect.stringContaining("Row 2 is locked"),
    });
    expect(saved).toEqual([1, 3, 5]);
    const { error } = await retry(stopped, `${lineIn(stopped.error!.message)}\nmended = True\n${code}`);
    expect(error).toBeUndefined();
    expect(saved).toEqual([1, 3, 5, 2, 4]);
  },
);

test("a retry of the same script starts with the variables that it had started with", async () => {
  await gateway.execute("todo = [1, 2, 3]");
  const code = "while todo: await db.save(n=todo.pop(0))";
  const failed = await gateway.execute(code);
  locked.clear();
  await retry(failed, `${lineIn(failed.reply.split("Then start").at(-1)!)}\n${code}`);
  expect(saved).toEqual([1, 3, 2]);
});

test("a script that deals with the answer succeeds, and a retry still does not send that write unasked", async () => {
  const code = 'if "error" in await db.save(n=2): codemode.acknowledge(codemode.calls[-1].id)';
  expect((await gateway.execute(code)).error).toBeUndefined();
  const failed = await gateway.execute(`${code}\n1 / 0`);
  locked.clear();
  expect((await retry(failed, code)).error?.code).toBe("resume");
  expect(saved).toEqual([]);
});

test("a model gets the value and the flagged writes, in a reply that is no error", async () => {
  const host = await startHost({ config: { codemode: { apis: { db } } } });
  const { text, isError } = await host.execute(LOOP);
  expect(text).toMatch(/^5\nThe script ran to its end, but 2 writes may have failed[^]*resume=/);
  expect(isError).toBe(false);
});

test("a long list of refused rows is flagged too", async () => {
  const { error, reply } = await gateway.execute("len(await db.save(n=100))");
  expect(error?.code).toBe("tool");
  expect(reply).toContain("A row is too wide");
});

test("an empty errorPatterns turns the guess off", async () => {
  const { error, notes } = await gateway.execute("await trusted.save(n=2)");
  expect(error).toBeUndefined();
  expect(notes).toEqual([]);
});

test("what the library's own function returns does not fail the run", async () => {
  const { error, output } = await gateway.execute("await validate()");
  expect(error).toBeUndefined();
  expect(output).toEqual({ ok: false });
});

test("a plan sends nothing that was collected after a flagged write", async () => {
  const { error } = await planned("for n in (1, 2, 3): await db.save(n=n)");
  expect(error?.message).toMatch(/Write #2 of the plan may have failed.*Row 2 is locked/);
  expect(saved).toEqual([1]);
});

test("under a plan, a script that looks at the answer gets it", async () => {
  const { output } = await planned('r = await db.save(n=2)\nif "error" in r: await db.save(n=3)\nlist(r)');
  expect(output).toEqual(["error"]);
  expect(saved).toEqual([3]);
});

test("the command exits with 1, and the next process finds the flag in every view", async () => {
  const config = join(tempFolder({ "config.json": { codemode: { apis: { db } } } }), "config.json");
  const cli = (...words: string[]) => codemode([...words, "--config", config]);
  const first = await cli("run", "--json", "-c", "await db.save(n=2)");
  expect(first.code).toBe(1);
  const { id } = JSON.parse(first.stdout);
  expect(JSON.parse((await cli("runs", id, "--json")).stdout)).toMatchObject({
    status: "failed",
    calls: [{ state: "unknown", error: expect.stringContaining("Row 2 is locked") }],
  });
  locked.clear();
  expect((await cli("run", "--resume", id)).stderr).toContain("was not replayed as done");
  expect(saved).toEqual([]);
});
