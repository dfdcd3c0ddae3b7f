import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, test, vi } from "vitest";
import { loadConfig } from "../../../src/config/load.ts";
import { mergeLayers } from "../../../src/config/settings/merge.ts";
import { usersOf } from "../../../src/doors/console/peer.ts";
import { attempt } from "../../../src/platform/errors.ts";
import { isAlive } from "../../../src/platform/lock.ts";
import { userFolders } from "../../../src/platform/paths.ts";
import { hasDisplay } from "../../../src/sources/auth/browser.ts";
import { browserProgram } from "../../support/browser-program.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { type HostOptions, startHost } from "../../support/host.ts";
import { mockServer } from "../../support/servers.ts";
import { consoleClient, PATIENT } from "../console/client.ts";

const PLAN = { code: 'await mock.append(row="a")\n"finished"', plan: true };
const NO_DISPLAY = { BROWSER: "", DISPLAY: "", WAYLAND_DISPLAY: "", SSH_CONNECTION: "a session" };

function configWith(settings: object = {}): object {
  return { mcpServers: { mock: mockServer() }, codemode: { ...PATIENT, openApprovals: true, ...settings } };
}

async function hostWithBrowser(settings?: object, options: HostOptions = {}) {
  const browser = browserProgram();
  return {
    browser,
    host: await startHost({ config: configWith(settings), env: { BROWSER: browser.path }, ...options }),
  };
}

function partsOf(link: string): { url: string; code: string } {
  const [, url = "", code = ""] = /^(.*)#\/link\/([\w-]+)/.exec(link) ?? [];
  return { url, code };
}

async function approveAt(link: string): Promise<void> {
  const { url, code } = partsOf(link);
  const api = consoleClient(url, await consoleClient(url)("sign-in/link", { code }));
  const { id } = (await api("questions")).find(({ job }: { job: string }) => link.endsWith(`?job=${job}`));
  await api(`questions/${id}`, { action: "accept" });
}

test("an answer in the browser finishes the same request, and the link goes nowhere else", async () => {
  const { host, browser } = await hostWithBrowser();
  const heard: unknown[] = [];
  host.client.fallbackNotificationHandler = async (message: unknown) => void heard.push(message);
  host.client.onerror = (error: Error) => heard.push(`Not MCP: ${error.message}`);
  const replying = host.execute(PLAN);
  const link = await browser.nextLink();
  expect(link).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/console#/);
  await approveAt(link);
  const reply = await replying;
  expect(reply).toMatchObject({ isError: false, text: expect.stringContaining("finished"), resume: "" });

  const { url, code } = partsOf(link);
  await expect(consoleClient(url)("sign-in/link", { code })).rejects.toThrow(/^401 This link has been used/);
  await expect(consoleClient(url)("questions")).rejects.toThrow(/^401/);

  await host.client.close();
  await vi.waitUntil(() => !isAlive(host.pid), { timeout: 60_000 });
  await expect(fetch(url)).rejects.toThrow();
  const stored = readdirSync(userFolders().state, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));
  const told = [reply.text, host.stderr(), JSON.stringify(heard), ...stored];
  expect(told.filter((text) => text.includes(code) || text.includes("Not MCP"))).toEqual([]);
});

test("when the reply's time runs out, `resume` waits on and opens no second tab", async () => {
  const { host, browser } = await hostWithBrowser({ replyWithin: 1, store: "memory" }, { era: "modern" });
  let reply = await host.execute(PLAN);
  const { resume } = reply;
  while (reply.text.includes("Still running")) reply = await host.execute({ resume });
  const link = await browser.nextLink();
  for (const { text } of [reply, await host.execute({ resume })]) {
    expect(text).toContain("is open in the user's browser");
    expect(text).not.toContain(partsOf(link).code);
  }
  await approveAt(link);
  await vi.waitUntil(async () => (await host.execute({ resume })).text.includes("finished"), {
    timeout: 60_000,
  });
  expect(browser.links()).toHaveLength(1);
});

test("a task says that its question is in the browser, and ends with the answer there", async () => {
  const { host, browser } = await hostWithBrowser();
  const { tasks } = host.client.experimental;
  const stream = tasks.callToolStream({ name: "execute_code", arguments: PLAN }, CallToolResultSchema, {
    task: {},
  });
  const { taskId } = (await stream.next()).value.task;
  await vi.waitUntil(async () => (await tasks.getTask(taskId)).status === "input_required", {
    timeout: 60_000,
  });
  const link = await browser.nextLink();
  expect((await tasks.getTask(taskId)).statusMessage).toContain("is open in the user's browser");
  await approveAt(link);
  expect((await tasks.getTaskResult(taskId, CallToolResultSchema)).content[0].text).toContain("finished");
});

test.each([
  ["there is no display", NO_DISPLAY],
  ["the browser is missing", { BROWSER: join(tempFolder(), "missing") }],
  ["the browser fails", { BROWSER: browserProgram(3).path }],
])("where %s, the reply says at once how else to answer", async (_, env) => {
  const host = await startHost({ config: configWith(), env });
  const { text, resume } = await host.execute(PLAN);
  expect(text).toContain(`Tell the user to run \`codemode approve ${resume}\``);
  expect(host.stderr()).not.toContain("/link/");
});

test("a host that can ask does so itself, and `codemode run` opens nothing", async () => {
  const elicit = () => ({ action: "accept", content: { decision: "once" } });
  const { host, browser } = await hostWithBrowser({}, { elicit, era: "modern" });
  expect((await host.execute(PLAN)).text).toContain("finished");
  const options = { cwd: host.folder, env: { BROWSER: browser.path }, input: PLAN.code };
  expect((await codemode(["run", "--plan", "-"], options)).stderr).toContain(
    "there is no terminal to ask on",
  );
  expect(browser.links()).toEqual([]);
});

test.runIf(process.platform === "linux" && process.getuid?.() === 0)(
  "the link does not work for another user of the machine, and still does for its own",
  async (context) => {
    const asOther = (program: string): string =>
      execFileSync(process.execPath, ["-e", program], { uid: 65_534, cwd: "/", encoding: "utf8" });
    if (attempt(() => asOther("")) === undefined) context.skip();
    const { host, browser } = await hostWithBrowser();
    const replying = host.execute(PLAN);
    const link = await browser.nextLink();
    const { url, code } = partsOf(link);
    const request = {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ code }),
    };
    const signIn = `fetch("${url}/api/sign-in/link", ${JSON.stringify(request)}).then((r) => r.text()).then(console.log)`;
    expect(asOther(signIn)).toContain("only in a browser of the user who runs codemode");
    await approveAt(link);
    expect((await replying).text).toContain("finished");
  },
);

test("a set BROWSER counts as a display, and a screen at the far end of SSH does not", () => {
  expect(hasDisplay({ platform: "linux", env: {} })).toBe(false);
  expect(hasDisplay({ platform: "linux", env: { WAYLAND_DISPLAY: "wayland-0" } })).toBe(true);
  expect(hasDisplay({ platform: "darwin", env: {} })).toBe(true);
  expect(hasDisplay({ platform: "darwin", env: { SSH_CONNECTION: "a session" } })).toBe(false);
  expect(hasDisplay({ platform: "linux", env: { SSH_CONNECTION: "a session", BROWSER: "relay" } })).toBe(
    true,
  );
});

test("a project cannot switch it on against the user's word, or without trust", async () => {
  const layers = [true, false].map((openApprovals) => ({
    layer: { openApprovals },
    isProject: openApprovals,
  }));
  expect(mergeLayers(layers).openApprovals).toBe(false);
  const cwd = tempFolder({ "package.json": { codemode: { openApprovals: true } } });
  expect((await loadConfig({ cwd })).settings.openApprovals).toBeUndefined();
});

test("the user behind a connection is read from the kernel's table", () => {
  const table = `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0100007F:1F90 0100007F:C350 01 00000000:00000000 00:00000000 00000000  1000        0 11
   1: 0100007F:C350 0100007F:1F90 01 00000000:00000000 00:00000000 00000000  1001        0 12`;
  expect(usersOf(table, 50_000, 8080)).toEqual([1001]);
  expect(usersOf(table, 50_001, 8080)).toEqual([]);
});
