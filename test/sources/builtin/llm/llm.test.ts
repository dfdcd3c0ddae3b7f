import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { complete } from "../../../../src/sources/builtin/llm/client.ts";
import { codemode } from "../../../support/cli.ts";
import { tempFolder } from "../../../support/folders.ts";
import { startGateway } from "../../../support/gateway.ts";
import { mockServer } from "../../../support/servers.ts";
import { startEndpoint } from "./endpoint.ts";

const KEY = "key-0123456789abcdef";
const endpoint = await startEndpoint();
const llm = { baseUrl: endpoint.baseUrl, model: "small", apiKey: KEY, maxCalls: 2 };
const gateway = startGateway({ mock: mockServer() }, { llm });
const refusal = (status: number, message: string) => ({ status, body: { error: { message } } });
const fenced = (code: string) =>
  `Here it is:\n\n\`\`\`python\n${code}\n\`\`\`\nIt prints:\n\`\`\`\n1\n\`\`\``;

describe("codemode.ask_llm", () => {
  test("sends the prompt and context with the key, and gives text", async () => {
    vi.stubEnv("OPENAI_ORG_ID", "not-for-this-endpoint");
    vi.stubEnv("OPENAI_CUSTOM_HEADERS", "x-key: not-for-this-endpoint");
    endpoint.plan('{"stays": "text"}');
    const { output } = await gateway.execute('await codemode.ask_llm("Sum it up", context={"rows": [1]})');
    expect(output).toBe('{"stays": "text"}');
    expect(endpoint.requests).toMatchObject([
      {
        url: "/v1/chat/completions",
        headers: { authorization: `Bearer ${KEY}` },
        body: { model: "small", messages: [{ content: '{"rows": [1]}\n\nSum it up' }] },
      },
    ]);
    expect(JSON.stringify(endpoint.requests)).not.toContain("not-for-this-endpoint");
  });

  test("counts against the run's budget, and a retry does not pay again", async () => {
    endpoint.plan("a", "b", "c");
    const code = "[await codemode.ask_llm(str(i)) for i in range(3)]";
    const failed = await gateway.execute(code);
    expect(failed.error).toMatchObject({ code: "limit", setting: "llm.maxCalls" });
    expect((await gateway.execute(code, { resume: failed.id })).output).toEqual(["a", "b", "c"]);
    expect(endpoint.requests).toHaveLength(3);
  });

  test.each(["?api-version=1", "/?api-version=1"])(
    "keeps the query of a baseUrl that ends in %s",
    async (end) => {
      endpoint.plan("yes");
      await complete({ ...llm, baseUrl: llm.baseUrl + end }, [{ role: "user", content: "?" }]);
      expect(endpoint.requests[0]?.url).toBe("/v1/chat/completions?api-version=1");
    },
  );

  test("waits out a rate limit", async () => {
    endpoint.plan(refusal(429, "slow down"), "done");
    expect((await gateway.execute('codemode.ask_llm("x")')).output).toBe("done");
  });

  test.each([
    [[refusal(401, `bad key ${KEY}`)], /bad key \*\*\*.*llm\.apiKey/],
    [Array(3).fill(refusal(429, "slow down")), /slow down.*rate limit/],
    [Array(3).fill(refusal(500, "it broke")), /500 it broke/],
    [[refusal(404, "no such model")], /llm\.model/],
    [[{ status: 200, body: { hello: 1 } }], /no chat completion/],
    [[{ status: 200, body: { choices: [] } }], /empty/],
    [[" "], /empty/],
  ])("a failure names its cause, and never the key: %j", async (answers, message) => {
    endpoint.plan(...answers);
    const { error } = await gateway.execute('await codemode.ask_llm("x")');
    expect([error?.type, error?.message]).toEqual(["UpstreamError", expect.stringMatching(message)]);
    expect(error?.traceback).not.toContain(KEY);
  });
});

describe("ask", () => {
  const rows = async () => (await gateway.execute("await mock.rows()")).output;

  test("sends failures back, and repeats no write", async () => {
    const write = 'await mock.append(row="once")';
    endpoint.plan(
      fenced("await mock.apend(row=1)"),
      fenced(`${write}\n1 / 0`),
      `<think>\`\`\`\nno</think>${write}\n"ok"`,
    );
    const asked = await gateway.ask("append a row", { yes: true });
    expect([asked.output, asked.attempts, await rows()]).toEqual(["ok", 3, ["once"]]);
    const said = endpoint.requests[2]!.body.messages.map(({ content }: { content: string }) => content);
    expect(said[0]).toContain("mock.append(row");
    expect([said[3], said[5]]).toEqual([
      expect.stringContaining("Did you mean"),
      expect.stringContaining("ZeroDivisionError"),
    ]);
  });

  test("gives up after three attempts, empty answers included", async () => {
    endpoint.plan(null, "", fenced("1 / 0"), "'too late'");
    const { error, attempts } = await gateway.ask("anything");
    expect([error?.type, attempts, endpoint.requests.length]).toEqual(["ZeroDivisionError", 3, 3]);
  });

  test("asks about each stage of its plan, and takes no for an answer", async () => {
    const script =
      "await mock.get()\ntry:\n  await mock.append(row=1)\n  await mock.set(v=2)\nexcept Exception: pass";
    const heard: string[] = [];
    const answering = (action: "accept" | "decline") => {
      endpoint.plan(script, script);
      return gateway.ask("write", {
        onScript: () => heard.push("script"),
        ask: ({ message }) => (heard.push(message.split("\n")[0]!), { action }),
      });
    };
    expect(await answering("decline")).toMatchObject({ error: { code: "cancelled" }, attempts: 1 });
    expect(await rows()).not.toContain(1);
    expect((await answering("accept")).error).toBeUndefined();
    // A write inside `try` ends its stage, so the run that goes on asks twice.
    const stage = "A script wants to make 1 write.";
    expect(heard).toEqual(["script", stage, "script", stage, stage]);
  });

  test("on the command line: --dry-run prints the script, and a real folder is written only with --yes", async () => {
    const cwd = tempFolder({ ".mcp.json": { codemode: { llm, outputDir: "out" } } });
    const script = 'open("a.txt", "w").write("hi")';
    const ask = (...flags: string[]) => (
      endpoint.plan(fenced(script)),
      codemode(["ask", "write a file", ...flags], { cwd })
    );
    expect(await ask("--dry-run")).toMatchObject({ code: 0, stdout: `${script}\n` });
    expect(await ask()).toMatchObject({ code: 1, stderr: expect.stringMatching(/\| open[^]*--yes/) });
    expect(existsSync(join(cwd, "out/a.txt"))).toBe(false);
    expect(await ask("--yes")).toMatchObject({ code: 0, stdout: "2\n" });
    expect(existsSync(join(cwd, "out/a.txt"))).toBe(true);
  });
});

test("without the llm setting, both say how to set it", async () => {
  const how = /No model is set.*"llm": \{ "baseUrl"/;
  const bare = startGateway();
  expect((await bare.execute('await codemode.ask_llm("x")')).reply).toMatch(how);
  expect((await bare.tools()).tools).toEqual([]);
  expect(await codemode(["ask", "anything"])).toMatchObject({ code: 2, stderr: expect.stringMatching(how) });
});

describe("an answer that is not plain text", () => {
  const answer = (message: object, finish_reason = "stop") => ({
    status: 200,
    body: { choices: [{ message, finish_reason }] },
  });

  test.each([
    [answer({ content: "half a sen" }, "length"), "cut off at its length limit"],
    [answer({ content: "<think>still thinking" }), "cut off at its length limit"],
    [answer({ content: null, refusal: "Not that." }), "it refused, saying: Not that"],
    [refusal(200, "No credit"), "No credit"],
    [
      answer({
        content: [
          { type: "thinking", text: "hm" },
          { type: "text", text: "yes" },
        ],
      }),
      /^yes$/,
    ],
    [answer({ content: "<think>hm</think>\nyes" }), /^yes$/],
  ])("%j gives the reason, or the answer alone", async (planned, expected) => {
    endpoint.plan(planned);
    expect((await gateway.execute("await codemode.ask_llm('?')")).reply).toMatch(expected);
  });

  test.each([
    ["?", "Strip everything up to the </think> tag."],
    ["?", "Strip everything up to the `</think>` tag."],
    ["?", "It looks like this:\n<think>\nhm\n</think>\n\nyes"],
    ["?", "It ends so:\n```\n</think>\n```"],
    ["?", "</think>"],
    ["Repeat: a </think> b", "a\n</think>\n\nb"],
  ])("asked %j, the answer %j is whole", async (prompt, content) => {
    endpoint.plan(content);
    expect((await gateway.execute(`codemode.ask_llm(${JSON.stringify(prompt)})`)).output).toBe(content);
  });

  test("thoughts that the chat template opened are left out", async () => {
    endpoint.plan("They want `yes`.\n</think>\n\nyes");
    expect((await gateway.execute("codemode.ask_llm('?')")).output).toBe("yes");
  });

  test("a script that was cut off never runs", async () => {
    endpoint.plan(answer({ content: "```python\nawait mock.set(v='cut')" }, "length"));
    await expect(gateway.ask("store it", { yes: true })).rejects.toThrow("cut off");
    expect((await gateway.execute("await mock.get()")).output).not.toEqual({ v: "cut" });
  });
});
