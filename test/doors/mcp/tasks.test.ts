import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, onTestFinished, test, vi } from "vitest";
import { cliPath } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { startHost } from "../../support/host.ts";
import { mockServer } from "../../support/servers.ts";

const config = {
  mcpServers: { mock: mockServer() },
  codemode: { policy: { ask: ["mock.delete"] }, replyWithin: 1 },
};

test("a host of 2025-11-25 runs a script as a task, answers its question, and can cancel one", async () => {
  const { client } = await startHost({ config, elicit: () => ({ action: "accept" }) });
  const { tasks } = client.experimental;
  const start = (code: string) =>
    tasks.callToolStream({ name: "execute_code", arguments: { code } }, CallToolResultSchema, { task: {} });

  const messages = [];
  for await (const message of start("print('begun')\nawait mock.delete(id=7)")) messages.push(message);
  expect(messages[0].type).toBe("taskCreated");
  expect(messages.at(-1).result.content[0].text).toBe('begun\n{"deleted": 7}');

  const { value } = await start("await asyncio.sleep(1000)").next();
  expect((await tasks.cancelTask(value.task.taskId)).status).toBe("cancelled");
  await expect(tasks.getTask("r0")).rejects.toThrow("r0");
});

test("a later host that declares the extension gets a task in place of a run that is still going", async () => {
  const gateway = spawn(process.execPath, [cliPath, "serve"], { cwd: tempFolder({ ".mcp.json": config }) });
  onTestFinished(() => void gateway.kill());
  const replies = createInterface({ input: gateway.stdout })[Symbol.asyncIterator]();
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {
      elicitation: {},
      extensions: { "io.modelcontextprotocol/tasks": {} },
    },
  };
  let id = 0;
  async function request(method: string, params: object) {
    gateway.stdin.write(
      `${JSON.stringify({ jsonrpc: "2.0", id: ++id, method, params: { ...params, _meta } })}\n`,
    );
    const reply = JSON.parse((await replies.next()).value);
    return reply.result ?? reply.error;
  }
  const until = (taskId: string, status: string) =>
    vi.waitFor(async () => {
      const task = await request("tasks/get", { taskId });
      expect(task.status).toBe(status);
      return task;
    }, 60_000);

  const code = "print('begun')\nawait asyncio.sleep(1.5)\nawait mock.delete(id=7)";
  const created = await request("tools/call", { name: "execute_code", arguments: { code } });
  expect(created).toMatchObject({ resultType: "task", status: "working" });
  const [key] = Object.keys((await until(created.taskId, "input_required")).inputRequests);
  await request("tasks/update", { taskId: created.taskId, inputResponses: { [key!]: { action: "accept" } } });
  expect((await until(created.taskId, "completed")).result.content[0].text).toBe('begun\n{"deleted": 7}');
});
