import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { cliPath } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { fixtureServer } from "../../support/servers.ts";
import { send } from "../http/team.ts";

const mcpServers = { raw: fixtureServer("verbatim.mjs") };
const settings = { expose: ["raw.got"] };
const ARGUMENTS = '{"v":{"2025":1.0,"2024":2},"id":9007199254740993,"sum":12345678901234567.89}';
const CALL = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"raw_got","arguments":${ARGUMENTS}}}`;
const ANSWER = JSON.stringify(`got ${ARGUMENTS}`);

test("a direct call over HTTP reaches its server as the host wrote it", async () => {
  const { url } = await startGateway(mcpServers, settings).serveHttp({ port: 0 });
  expect((await send(url, {}, CALL)).text).toContain(ANSWER);
});

test("a direct call over stdio does too", async () => {
  const cwd = tempFolder({ "c.json": { mcpServers, codemode: settings } });
  const child = spawn(process.execPath, [cliPath, "serve", "--config", "c.json"], { cwd });
  const closed = once(child, "close");
  onTestFinished(async () => {
    child.stdin.end();
    await closed;
  });
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "t", version: "1" } };
  child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params })}\n`);
  let answer = "";
  for await (answer of createInterface({ input: child.stdout })) {
    const { id } = JSON.parse(answer);
    if (id === 1) child.stdin.write(`${CALL}\n`);
    if (id === 2) break;
  }
  child.stdout.resume();
  expect(answer).toContain(ANSWER);
});
