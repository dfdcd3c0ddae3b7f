import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { MB } from "../../src/core/limits.ts";
import { tempFolder } from "../support/folders.ts";
import { startHost } from "../support/host.ts";
import { everythingServer, filesystemServer, memoryServer, mockServer } from "../support/servers.ts";

const patiently = { timeout: 60_000, interval: 100 };

describe.each(["legacy", "modern"] as const)("a %s host", (era) => {
  const data = tempFolder({ "a.txt": "one two", "b.txt": "three" });
  const memoryFile = join(tempFolder(), "memory.jsonl");
  const roots = [{ uri: `file://${data}`, name: "data" }];
  let host: Awaited<ReturnType<typeof startHost>>;

  beforeAll(async () => {
    const mcpServers = {
      filesystem: filesystemServer(data),
      memory: memoryServer(memoryFile),
      everything: everythingServer(),
      mock: mockServer("--extras"),
      stuck: mockServer("--start-delay", "1000000"),
      gone: { command: "no-such-command-anywhere" },
    };
    host = await startHost({ era, roots, config: { mcpServers } });
  });

  test("is offered one tool at once, while a server is still starting", async () => {
    const { tools } = await host.client.listTools();
    expect(tools).toMatchObject([{ name: "execute_code", _meta: { "anthropic/alwaysLoad": true } }]);
    expect(Object.keys(tools[0].inputSchema.properties)).toEqual([
      "code",
      "session",
      "timeout",
      "resume",
      "cancel",
      "plan",
    ]);
    expect(tools[0].description).toMatch(/filesystem[^]*memory[^]*stuck/);
    expect(tools[0].outputSchema).toBeUndefined();
    expect(tools[0].annotations.readOnlyHint).toBe(false);
  });

  test("has a request of 11 MB refused by the name of the limit, while another run goes on", async () => {
    const other = host.execute("import asyncio\nawait asyncio.sleep(0.5)\n6 * 7");
    await expect(host.execute("#".repeat(11 * MB))).rejects.toThrow(/larger than 10 MB.*maxBodySize/);
    expect((await other).text).toBe("42");
  });

  test("reads through one server and stores through another, losing none of ten parallel writes", async () => {
    const { text, isError } = await host.execute(`
import asyncio
files = await asyncio.gather(*(filesystem.read_text_file(path=${JSON.stringify(data)} + n) for n in ("/a.txt", "/b.txt")))
words = [word for file in files for word in file.content.split()]
print(words)
entity = lambda i: {"name": f"e{i}", "entityType": "note", "observations": words}
await asyncio.gather(*(memory.create_entities(entities=[entity(i)]) for i in range(10)))
len((await memory.read_graph()).entities)`);
    expect([text, isError]).toEqual(["['one', 'two', 'three']\n10", false]);
    expect(readFileSync(memoryFile, "utf8").match(/"three"/g)).toHaveLength(10);
  });

  test("finds a tool, reads about it and calls it", async () => {
    const { text } = await host.execute(`
hits = await codemode.search("sum of two numbers", server="everything")
print(hits[0].name)
print(await codemode.describe(hits[0].name))
await everything.get_sum(2, 3)`);
    expect(text).toMatch(/^everything\.get_sum\n[^]*a: float[^]*The sum of 2 and 3 is 5/);
  });

  test("gets an upstream's image as an image", async () => {
    const { content } = await host.execute("await everything.get_tiny_image()");
    expect(content.map(({ type }) => type)).toEqual(["text", "image"]);
    expect(Buffer.from(content[1].data, "base64").subarray(1, 4).toString()).toBe("PNG");
  });

  test("gets a failure in the script's own lines, after what it printed", async () => {
    const { text, isError } = await host.execute(
      'print("so far")\n\nawait everything.get_sum(a=str(1), b=2)',
    );
    expect(isError).toBe(true);
    expect(text).toMatch(
      /^so far\n[^]*line 3[^]*ValidationError[^]*\ba\b.*number[^]*get_sum\(a: float, b: float\)/,
    );
  });

  test.each([
    [{ code: "  \n" }, /code is empty/],
    [{ script: "1" }, /script is not a known key.*execute_code\(\{ code/],
    [{ code: "1", timeout: "soon" }, /timeout must be/],
    [{ cancel: true }, /cancel needs the id/],
    [{ resume: "r123" }, /No run "r123"/],
    [{ code: "def f(:" }, /line 1[^]*SyntaxError/],
    [{ code: "await gone.anything()" }, /no-such-command-anywhere[^]*PATH/],
  ])("is told what is wrong with %j", async (input, message) => {
    const { text, isError } = await host.execute(input);
    expect(isError).toBe(true);
    expect(text).toMatch(message);
    expect(text).not.toMatch(/\.[jt]s:\d+/);
  });

  test("may send null for what it leaves out", async () => {
    expect((await host.execute({ code: "7", session: null, resume: null, timeout: null })).text).toBe("7");
  });

  test("hears an upstream's progress and the script's log while it runs", async () => {
    await host.execute('codemode.log("starting")\nawait mock.progress(steps=2)', { onprogress() {} });
    expect(host.progress).toEqual(["starting", "step 1 (1/2)", "step 2 (2/2)"]);
  });

  test("passes its roots on, and is offered the servers' prompts", async () => {
    expect(JSON.parse((await host.execute("await mock.roots()")).text)).toEqual({ roots });
    const { prompts } = await host.client.listPrompts();
    expect(prompts.map(({ name }: { name: string }) => name)).toContain("mock.greet");
    const { messages } = await host.client.getPrompt({ name: "everything.simple-prompt" });
    expect(messages[0].content.text).toContain("simple prompt");
  });

  test("that cancels a run learns from its next reply what had happened", async () => {
    const cancel = new AbortController();
    const code = `
await mock.append(row=1)
call = asyncio.ensure_future(mock.slow_write(ms=100000))
while not (await mock.stats()).inFlight: await asyncio.sleep(0.01)
codemode.log("go")
await call`;
    const onprogress = ({ message }: { message: string }) => message === "go" && cancel.abort();
    await expect(host.execute(code, { signal: cancel.signal, onprogress })).rejects.toThrow(/abort|cancel/i);
    const { text } = await host.execute("await mock.rows()");
    expect(text).toMatch(
      /^\[1\][^]*previous run was cancelled[^]*1 write finished[^]*unknown outcome[^]*resume=/,
    );
  });
});

test("with no servers it is a Python sandbox that says where it looked, until the config gains one", async () => {
  const { client, execute, folder } = await startHost();
  const { tools } = await client.listTools();
  expect(tools[0].description).toContain(join(folder, ".mcp.json"));
  expect((await execute("x = 6 * 7")).text).toBe("42");

  const configure = (codemode: object) =>
    writeFileSync(
      join(folder, ".mcp.json"),
      JSON.stringify({ mcpServers: { mock: mockServer() }, codemode }),
    );
  configure({});
  await vi.waitFor(
    async () => expect((await execute("await mock.set(v=x)")).text).toBe('{"v": 42}'),
    patiently,
  );
  configure({ policy: { deny: ["@write"] } });
  await vi.waitFor(
    async () => expect((await execute("await mock.set(v=x)")).text).toContain("PolicyError"),
    patiently,
  );
  expect((await execute("await mock.get()")).text).toBe('{"v": 42}');
});

test("a long run answers with its output so far, holds its session, and can be awaited or cancelled", async () => {
  const { execute } = await startHost({
    config: { mcpServers: { mock: mockServer() }, codemode: { replyWithin: 0.5 } },
  });
  const settle = async (input: object) => {
    let reply = await execute(input);
    while (reply.text.includes("Still running")) reply = await execute({ resume: reply.resume });
    return reply;
  };
  await settle({ code: "import time\nawait mock.get()" });

  const code = "print('early')\nwhile not (await mock.get()).v: time.sleep(0.05)\nprint('late')\n'end'";
  const first = await execute({ code, timeout: 100 });
  expect([first.text, first.isError]).toEqual([expect.stringMatching(/^early\n\n\[Still running/), false]);
  const busy = await execute("1");
  expect([busy.text, busy.resume]).toEqual([expect.stringContaining("is busy"), first.resume]);
  await settle({ code: "await mock.set(v=1)", session: "other" });
  expect((await settle({ resume: first.resume })).text).toBe("late\nend");

  const endless = await execute({ code: "while True: time.sleep(1)", timeout: 100 });
  const cancelled = await settle({ resume: endless.resume, cancel: true });
  expect([cancelled.text, cancelled.isError]).toEqual([expect.stringContaining("Cancelled."), true]);
});
