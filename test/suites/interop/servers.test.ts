import { execFileSync, spawn } from "node:child_process";
import { join } from "node:path";
import { afterAll, describe, expect, test, vi } from "vitest";
import { matchesGlob } from "../../../src/platform/glob.ts";
import { packageRoot } from "../../../src/platform/paths.ts";
import { builtInProfiles } from "../../../src/core/profiles.ts";
import { tempFolder } from "../../support/folders.ts";
import { codemode } from "../../support/cli.ts";
import { filesystemServer, memoryServer } from "../../support/servers.ts";
import { startHost } from "../../support/host.ts";
import { freePort, serve } from "../../sources/mcp/web.ts";

/** Installed by .ci/interop. */
const installed = join(packageRoot, ".cache/interop");
const python = (program: string) => join(installed, "python/bin", program);

const repository = tempFolder({ "notes.txt": "first\n" });
const git = (...args: string[]) => execFileSync("git", args, { cwd: repository, encoding: "utf8" });
git("init", "--quiet");
git("config", "user.name", "codemode");
git("config", "user.email", "codemode@localhost");
git("commit", "--quiet", "--allow-empty", "--message", "Start");

const stock = {
  command: python("python"),
  args: [join(packageRoot, "test/suites/interop/fastmcp_server.py")],
  env: { FASTMCP_CHECK_FOR_UPDATES: "off", FASTMCP_LOG_LEVEL: "ERROR" },
};
const stockPort = await freePort();
const stockUrl = `http://127.0.0.1:${stockPort}/mcp`;
const stockOverHttp = spawn(stock.command, [...stock.args, String(stockPort)], {
  env: { ...process.env, ...stock.env },
  stdio: "ignore",
});
afterAll(() => void stockOverHttp.kill("SIGKILL"));
await vi.waitFor(() => fetch(stockUrl, { method: "POST" }), { timeout: 100_000, interval: 200 });

const page = await serve((request, response) =>
  response
    .writeHead(200, { "content-type": "text/html" })
    .end(
      request.url === "/empty"
        ? "<html></html>"
        : `<title>Counter</title><button onclick="this.textContent = 'Pressed'">Press me</button><p>At ${request.url}</p>`,
    ),
);
const browser = {
  command: process.execPath,
  args: [
    join(installed, "node_modules/@playwright/mcp/cli.js"),
    "--headless",
    "--isolated",
    `--executable-path=${execFileSync("which", ["chromium"], { encoding: "utf8" }).trim()}`,
    // Chromium will not start as root with its own sandbox on.
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
  ],
};

const mcpServers = {
  git: { command: python("mcp-server-git"), args: ["--repository", repository] },
  time: { command: python("mcp-server-time") },
  stock,
  web_stock: { url: stockUrl },
  browser,
  files: filesystemServer(repository),
  memory: memoryServer(),
  fetcher: { command: python("mcp-server-fetch"), args: ["--ignore-robots-txt", "--allow-private-ips"] },
  sqlite: {
    command: join(installed, "sqlite/bin/mcp-server-sqlite"),
    args: ["--db-path", join(tempFolder(), "a.db")],
  },
  postgres: {
    command: process.execPath,
    args: [
      join(installed, "node_modules/@modelcontextprotocol/server-postgres/dist/index.js"),
      process.env.CODEMODE_TEST_POSTGRES,
    ],
  },
};
const host = await startHost({ config: { mcpServers, codemode: { timeout: 100, replyWithin: 100 } } });

async function run(...lines: string[]) {
  const reply = await host.execute(lines.join("\n"));
  expect(reply.isError, reply.text).toBe(false);
  return reply;
}

test("mcp-server-git commits a file and finds it in the log", async () => {
  const { text } = await run(
    `repo = ${JSON.stringify(repository)}`,
    "await git.git_add(repo_path=repo, files=['notes.txt'])",
    "await git.git_commit(repo_path=repo, message='Add notes')",
    "await git.git_log(repo_path=repo)",
  );
  expect(text).toContain("Add notes");
  expect(git("show", "HEAD:notes.txt")).toBe("first\n");
});

test("mcp-server-time converts to several zones at once", async () => {
  const { text } = await run(
    "zones = ['Asia/Tokyo', 'Asia/Kolkata']",
    "times = await asyncio.gather(*(time_mcp.convert_time('UTC', '12:00', zone) for zone in zones))",
    "[each.target.datetime[11:16] for each in times]",
  );
  expect(text).toContain('["21:00", "17:30"]');
});

describe.each(["stock", "web_stock"])("FastMCP as %s", (server) => {
  test("keeps a large id exact, unwraps a list, and serves a resource template", async () => {
    const { text } = await run(
      `added = await ${server}.add(item_id=2**53 + 1, quantity=3)`,
      `[await ${server}.item_ids(), await ${server}.read_resource(f'stock://{added.item_id}')]`,
    );
    expect(text).toContain('[[9007199254740993], "3 boxes"]');
  });

  test("its error can be caught", async () => {
    const { text } = await run(
      "try:",
      `    await ${server}.add(1, 0)`,
      "except codemode.ToolError as error:",
      "    print(error)",
    );
    expect(text).toContain("The quantity must be positive.");
  });

  test("its instructions, progress and prompt reach the host", async () => {
    expect((await run(`await codemode.describe('${server}')`)).text).toContain("Quantities are in boxes.");

    host.progress.length = 0;
    await host.execute(`await ${server}.item_ids()`, { onprogress() {} });
    expect(host.progress).toEqual(["counted (1/1)"]);

    const { prompts } = await host.client.listPrompts();
    const { name } = prompts.find((prompt: any) => prompt.name.startsWith(server));
    const { messages } = await host.client.getPrompt({ name, arguments: { item: "tape" } });
    expect(messages).toMatchObject([{ content: { text: "Reorder tape." } }]);
  });
});

test("@playwright/mcp presses a button, and its screenshot reaches the host as an image", async () => {
  const { text, content } = await run(
    "import re",
    `await browser.browser_navigate(url='${page.origin}')`,
    String.raw`button = re.search(r'"Press me".*ref=(\w+)', await browser.browser_snapshot())[1]`,
    "await browser.browser_click(element='the button', target=button)",
    "print(await browser.browser_snapshot())",
    "await browser.browser_take_screenshot(type='png')",
  );
  expect(text).toContain('button "Pressed"');
  const image = content.find(({ type }) => type === "image");
  expect(image.mimeType).toBe("image/png");
  expect(Buffer.from(image.data, "base64").toString("latin1", 1, 4)).toBe("PNG");
});

describe("profiles", () => {
  test("each is chosen for its real server, and names only tools that the server has", async () => {
    const { servers } = JSON.parse((await codemode(["doctor", "--json"], { cwd: host.folder })).stdout);
    const tools = JSON.parse((await codemode(["tools", "--json"], { cwd: host.folder })).stdout);
    for (const { name, readOnly = [], repeatable = [], hints = {} } of builtInProfiles()) {
      const server = servers.find(({ profile }: any) => profile === name)?.name;
      for (const glob of [...readOnly, ...repeatable, ...Object.keys(hints)]) {
        expect(
          tools.some((each: any) => each.server === server && matchesGlob(glob, each.tool)),
          `${name}: ${glob}`,
        ).toBe(true);
      }
    }
  });

  test("sqlite raises on the insert that fails, and its rows parse as the hint says", async () => {
    await run("await sqlite.create_table('CREATE TABLE t (id INTEGER PRIMARY KEY)')");
    const failed = await host.execute(
      "for i in [1, 2, 1, 3]:\n  await sqlite.write_query(f'INSERT INTO t VALUES ({i})')",
    );
    expect(failed.text).toContain("ToolError: sqlite.write_query: Database error: UNIQUE constraint failed");
    expect((await run("ast.literal_eval(await sqlite.read_query('SELECT id FROM t'))")).text).toBe(
      '[{"id": 1}, {"id": 2}]',
    );
    expect((await run("(await codemode.search('run sql'))[0].tool")).text).toMatch(/query$/);
  });

  test("postgres gives rows, with a count as a string", async () => {
    expect((await run("await postgres.query('SELECT count(*) AS n')")).text).toBe('[{"n": "1"}]');
  });

  test("fetch raises on a page that it cannot read", async () => {
    expect((await run(`await fetcher.fetch('${page.origin}/a', raw=True)`)).text).toContain("At /a");
    expect((await host.execute(`await fetcher.fetch('${page.origin}/empty')`)).text).toMatch(
      /ToolError[^]*failed to be simplified/,
    );
  });

  test("the filesystem, memory and git servers answer as their hints say", async () => {
    const { text } = await run(
      `root = ${JSON.stringify(repository)}`,
      "entity = {'name': 'a', 'entityType': 'b', 'observations': []}",
      "made = [len((await memory.create_entities([entity])).entities) for _ in range(2)]",
      "listed = (await files.list_directory(root)).content.splitlines()",
      "[made, (await files.search_files(root, 'none')).content, '[FILE] notes.txt' in listed, (await git.git_status(root)).splitlines()[0]]",
    );
    expect(text).toBe('[[1, 0], "No matches found", true, "Repository status:"]');
  });

  test("a retry navigates again, and so reads the page that its script went to", async () => {
    const goTo = (path: string) => `await browser.browser_navigate(url='${page.origin}/${path}')\n`;
    const failed = await host.execute(`${goTo("one")}${goTo("two")}1 / 0`);
    const { text } = await host.execute({
      code: `${goTo("one")}await browser.browser_snapshot()`,
      resume: failed.resume,
    });
    expect(text).toContain("At /one");
  });
});
