import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { NESTED_GATEWAY_VARIABLE } from "../../../src/core/config.ts";
import { MB } from "../../../src/core/limits.ts";
import { DEFAULT_SETTINGS } from "../../../src/core/settings.ts";
import type { Progress } from "../../../src/core/source.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer, serverConfig } from "../../support/servers.ts";
import { call, eventually, failure, json, open, toolNames } from "./harness.ts";

process.env.UPSTREAM_TEST_INHERITED = "from the gateway";

const roots = [{ uri: "file:///project", name: "project" }];
const mock = open(serverConfig("mock", { ...mockServer("--extras"), env: { ADDED: "from the entry" } }), {
  settings: { ...DEFAULT_SETTINGS, maxResultSize: 31 },
  roots: async () => roots,
});

describe("calls", () => {
  test("integers past 2^53 are exact both ways", async () => {
    const id = 9007199254740993n;
    expect((await call(mock, "big_integer")).structuredContent).toEqual({ id });
    expect(await json(mock, "delete", { id })).toEqual({ deleted: id });
  });

  test("a 30 MB result arrives, and one past the limit fails alone", async () => {
    const [large, tooLarge, small] = await Promise.all([
      call(mock, "big", { chars: 30 * MB }),
      failure(call(mock, "big", { chars: 32 * MB })),
      json(mock, "add", { a: 1, b: 2 }),
    ]);
    expect(large.content[0]?.text).toHaveLength(30 * MB);
    expect(tooLarge).toMatchObject({
      code: "limit",
      details: { setting: "maxResultSize", mayHaveRun: true },
    });
    expect(small).toEqual({ sum: 3 });
  });

  test("2,000 calls at once each get their own result", async () => {
    const numbers = Array.from({ length: 2000 }, (_, i) => ({ i }));
    expect(await Promise.all(numbers.map((args) => json(mock, "echo", args)))).toEqual(numbers);
  });

  test("odd replies are delivered", async () => {
    const reply = (result: any) => call(mock, "reply", { result });
    const unknown = { content: [{ type: "video", url: "v" }], structuredContent: [1] };
    expect(await reply(unknown)).toEqual(unknown);
    expect(await reply({})).toEqual({ content: [] });
    expect(await reply({ content: "bare" })).toEqual({ content: [{ type: "text", text: "bare" }] });
  });

  test("a JSON-RPC error is the tool saying no", async () => {
    expect(await call(mock, "throw", { message: "no such row" })).toEqual({
      isError: true,
      content: [{ type: "text", text: "no such row (error -32603)" }],
    });
  });

  test("progress is passed on", async () => {
    const seen: Progress[] = [];
    await call(mock, "progress", { steps: 2 }, { onProgress: (progress) => seen.push(progress) });
    expect(seen).toEqual([1, 2].map((step) => ({ progress: step, total: 2, message: `step ${step}` })));
  });

  test("a cancelled call is cancelled upstream", async () => {
    const controller = new AbortController();
    const cancelled = failure(call(mock, "slow_write", { ms: 600_000 }, { signal: controller.signal }));
    await eventually(() => json(mock, "stats")).toMatchObject({ inFlight: 1 });
    controller.abort();
    expect(await cancelled).toMatchObject({ code: "cancelled", details: { mayHaveRun: true } });
    await eventually(() => json(mock, "stats")).toMatchObject({ inFlight: 0, cancelled: 1 });
  });

  test("the entry's timeout is named when it fires", async () => {
    const hurried = open(serverConfig("hurried", mockServer(), { callTimeoutMs: 50 }));
    const error = await failure(call(hurried, "slow_write", { ms: 600_000 }));
    expect(error.message).toContain('did not answer within 0.05 s (the "timeout" in its entry)');
    expect(error.details).toEqual({ mayHaveRun: true });
  });

  test("the server has the gateway's environment, its entry's, and the nesting mark", async () => {
    const read = async (name: string) => (await json(mock, "env", { name })).value;
    expect(await read("UPSTREAM_TEST_INHERITED")).toBe("from the gateway");
    expect(await read("ADDED")).toBe("from the entry");
    expect(await read(NESTED_GATEWAY_VARIABLE)).toBe("1");
  });

  test("a flood on stderr and junk on stdout are passed over", async () => {
    const noisy = open(serverConfig("noisy", mockServer("--noisy")));
    for (const a of [1, 2, 3]) expect(await json(noisy, "add", { a, b: 1 })).toEqual({ sum: a + 1 });
  });
});

describe("what else a server offers", () => {
  test("instructions and prompts", async () => {
    expect(await mock.load()).toMatchObject({
      instructions: "Call get before set.",
      prompts: [{ name: "greet", arguments: [{ name: "who", required: true }] }],
    });
    expect(await mock.getPrompt("greet", { who: "all" })).toEqual({
      messages: [{ role: "user", content: { type: "text", text: "Greet all." } }],
    });
  });

  test("resources and their templates", async () => {
    expect((await call(mock, "list_resources")).structuredContent).toMatchObject([{ uri: "mock://note" }]);
    expect((await call(mock, "list_resource_templates")).structuredContent).toMatchObject([{ name: "any" }]);
    expect((await call(mock, "read_resource", { uri: "mock://a" })).content).toMatchObject([
      { type: "text", uri: "mock://a", text: "the text of mock://a" },
    ]);
  });

  test("a tool that it adds", async () => {
    await call(mock, "add_tool", { name: "later" });
    await mock.load();
    expect(toolNames(mock)).toContain("later");
  });
});

describe("what a server asks", () => {
  const ask = async () => ({ action: "accept" as const, content: { name: "n" } });

  test("roots", async () => {
    expect(await json(mock, "roots")).toEqual({ roots });
  });

  test("a question reaches the call's user, and defaults fill the answer", async () => {
    expect(await json(mock, "elicit", {}, { ask })).toEqual({
      action: "accept",
      content: { name: "n", colour: "green" },
    });
  });

  test("a question that could be another run's is put to nobody", async () => {
    const other = new AbortController();
    const waiting = failure(call(mock, "slow_read", { ms: 600_000 }, { run: {}, signal: other.signal }));
    expect(await json(mock, "elicit", {}, { ask })).toEqual({ action: "cancel" });
    other.abort();
    await waiting;
  });
});

describe("a server that dies", () => {
  test("after it commits: one row, and the outcome is unknown", async () => {
    const rows = join(tempFolder(), "rows");
    const fragile = open(serverConfig("fragile", { ...mockServer(), env: { MOCK_ROWS: rows } }));
    const error = await failure(call(fragile, "append", { row: 1, die: true }));
    expect(error).toMatchObject({ code: "upstream", details: { mayHaveRun: true } });
    expect(error.message).toContain("exited with code 1. The outcome is unknown");
    expect(await json(fragile, "add", { a: 1, b: 1 })).toEqual({ sum: 2 });
    expect(readFileSync(rows, "utf8")).toBe("1\n");
  });

  test("shows the end of its stderr, with secrets masked", async () => {
    const dying = open(serverConfig("dying", mockServer()), { secrets: ["hunter2-token"] });
    const error = await failure(
      call(dying, "die", { message: `${"early ".repeat(9000)}bad key hunter2-token` }),
    );
    expect(error.message).toMatch(/exited with code 3.*\nIts last output:\n.*bad key \*\*\*$/);
    expect(error.message.length).toBeLessThan(2000);
  });

  test("whenever it is idle, is started again each time", async () => {
    const idler = open(serverConfig("idler", mockServer("--idle-exit", "1")));
    for (let row = 0; row < 10; row++) {
      expect(await json(idler, "append", { row })).toEqual({ count: 1 });
      await eventually(() => idler.status().state).toBe("idle");
    }
  });
});
