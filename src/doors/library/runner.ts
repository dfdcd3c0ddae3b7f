import type { Gateway } from "../../gateway/gateway.ts";
import { askerOf, execute, type ExecuteOptions, type Execution, type Uploads } from "./execution.ts";
import { transcriptFor } from "./transcript.ts";
import { CodemodeError, usageError } from "../../core/errors.ts";
import { isObject, jsonIn, type JsonObject } from "../../platform/json.ts";
import { attend } from "../../runs/lifecycle/attend.ts";
import { replyText } from "../present/reply.ts";
import { loadForDescription, readRequest, toolDefinition } from "../mcp/tool.ts";

/** `log` hears every script as it runs. `ask` answers approvals and upstreams' questions. Without it, all are declined. */
export type RunnerOptions = Pick<ExecuteOptions, "log" | "ask">;

/** `execute_code`, in the parts that agent frameworks ask for. */
export interface AgentTool {
  name: string;
  description: string;
  inputSchema: { type: "object"; properties: Record<string, JsonObject> };
  /**
   * Takes the model's arguments, as an object or as JSON text, and gives the text to send back. A failed script
   * and bad arguments are told in that text.
   */
  execute(input: unknown, options?: { abortSignal?: AbortSignal }): Promise<string>;
}

/** What `PythonSandbox` and `CodeMode` share. Making one starts its gateway; a bad config fails its first use. */
export class Runner implements AsyncDisposable {
  /** The engine, for the CLI. Its shape is not part of the public API. */
  readonly gateway: Promise<Gateway>;
  readonly handlers: RunnerOptions;

  constructor(gateway: Promise<Gateway>, { log, ask }: RunnerOptions) {
    this.gateway = gateway;
    this.handlers = { log, ask };
    gateway.catch(() => {});
  }

  /** Runs a script. Its failure is the result's `error`; the promise rejects only for a bad config. */
  async execute(code: string, options: ExecuteOptions = {}): Promise<Execution> {
    const { log = this.handlers.log, ask = this.handlers.ask } = options;
    return execute(await this.gateway, code, { ...options, log, ask });
  }

  /** `execute_code` for an agent framework: its name, description, schema and handler. */
  async tool(): Promise<AgentTool> {
    const gateway = await this.gateway;
    const { ask, log } = this.handlers;
    const caller = gateway.executor.caller();
    await loadForDescription(gateway, caller);
    const { name, description = "", inputSchema } = toolDefinition(gateway, caller);

    const answer: AgentTool["execute"] = async (input, { abortSignal } = {}) => {
      const { replyWithin, maxOutputChars } = gateway.settings;
      try {
        const given = typeof input === "string" ? jsonIn(input) : input;
        if (!isObject(given))
          throw usageError('The arguments must be a JSON object, such as {"code": "1 + 1"}.');
        const run = await caller.submit(readRequest(given));
        const transcript = transcriptFor({ log }, gateway.log);
        await attend(run, {
          ...transcript,
          signal: abortSignal,
          patienceMs: replyWithin * 1000,
          // Without a handler the run parks, as it does for a host that cannot ask.
          asker: ask && askerOf(ask),
        });
        transcript.end();
        const outcome = run.report();
        await run.markTold();
        return replyText(outcome, maxOutputChars);
      } catch (error) {
        if (error instanceof CodemodeError) return error.message;
        throw error;
      }
    };
    return { name, description, inputSchema: inputSchema as AgentTool["inputSchema"], execute: answer };
  }

  /** Makes files readable in `/mnt/files`, and gives their paths there. */
  async uploadFiles(files: Uploads): Promise<string[]> {
    return (await this.gateway).generation.workspaceOf(undefined).upload(files);
  }

  /** Ends every sandbox and upstream. */
  async close(): Promise<void> {
    await (await this.gateway.catch(() => undefined))?.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
