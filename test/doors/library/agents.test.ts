// Each example drives a real client against a mock model, whose first script fails and whose second resumes it.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { expect, test } from "vitest";
import * as aiSdk from "../../../examples/agents/ai-sdk.mjs";
import * as anthropic from "../../../examples/agents/anthropic.mjs";
import * as openai from "../../../examples/agents/openai.mjs";
import { recordingServer } from "../../sources/api/stage.ts";
import { sendJson } from "../../sources/mcp/web.ts";
import { startGateway } from "../../support/gateway.ts";
import { mockServer } from "../../support/servers.ts";

/** The next arguments for the tool, or the final answer. */
function nextMove(results: string[]): object | string {
  if (results.length === 0) return { code: "await mock.set(v=1)\n1 / 0" };
  return (
    results[1] ?? { code: 'await mock.set(v=1)\n"done"', resume: /resume="(\w+)"/.exec(results[0]!)![1] }
  );
}

const model = await recordingServer({
  "/chat/completions"(response, { body }) {
    const results = JSON.parse(String(body)).messages.filter(({ role }: any) => role === "tool");
    const move = nextMove(results.map(({ content }: any) => content));
    const call = {
      id: `c${results.length}`,
      type: "function",
      function: { name: "execute_code", arguments: JSON.stringify(move) },
    };
    const [message, finish_reason] =
      typeof move === "string"
        ? [{ content: move }, "stop"]
        : [{ content: null, tool_calls: [call] }, "tool_calls"];
    sendJson(response, 200, {
      choices: [{ index: 0, finish_reason, message: { role: "assistant", ...(message as object) } }],
    });
  },
  "/v1/messages"(response, { body }) {
    const results = JSON.parse(String(body))
      .messages.flatMap(({ content }: any) => content)
      .filter(({ type }: any) => type === "tool_result");
    const move = nextMove(results.map(({ content }: any) => content));
    const block =
      typeof move === "string"
        ? { type: "text", text: move }
        : { type: "tool_use", id: "c", name: "execute_code", input: move };
    sendJson(response, 200, { role: "assistant", content: [block] });
  },
});
const codemode = startGateway({ mock: mockServer() });
const options = { baseURL: model.origin, apiKey: "unused" };

test.each([
  [
    "the Vercel AI SDK",
    () => aiSdk.runAgent(codemode, createOpenAICompatible({ name: "mock", ...options })("m"), "Go"),
  ],
  ["OpenAI's client", () => openai.runAgent(codemode, new OpenAI(options), "m", "Go")],
  ["Anthropic's client", () => anthropic.runAgent(codemode, new Anthropic(options), "m", "Go")],
])("%s runs a script and resumes it", async (_, run) => {
  expect(await run()).toMatch(/done[^]*Replayed from the journal, not sent: mock.set/);
  expect(JSON.stringify(JSON.parse(String(model.last().body)).tools)).toMatch(
    /(?=.*Run Python in a sandbox).*"resume"/,
  );
});

test("bad arguments are told to the model, and with no handler a question parks the run", async () => {
  const { execute } = await startGateway({ mock: mockServer() }, { policy: { ask: ["@write"] } }).tool();
  expect(await execute("{ not json")).toContain("must be a JSON object");
  const [, resume] = /Parked[^]*resume="(\w+)"/.exec(await execute({ code: "await mock.set(v=1)" }))!;
  expect(await execute({ resume, cancel: true })).toContain("Cancelled");
});
