import type { Gateway } from "../../gateway/gateway.ts";
import { execute, type ExecuteOptions, type Execution, type Uploads } from "./execution.ts";
import { type AgentTool, agentTool } from "./agent-tool.ts";

/** `log` hears every script as it runs. `ask` answers approvals and upstreams' questions. Without it, all are declined. */
export type RunnerOptions = Pick<ExecuteOptions, "log" | "ask">;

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
    return agentTool(await this.gateway, this.handlers);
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
