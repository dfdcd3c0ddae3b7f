export type { WrittenSettings as Settings } from "./config/settings/layer.ts";
export { CodemodeError, type ErrorCode } from "./core/errors.ts";
export type { Json, JsonObject } from "./platform/json.ts";
export type { LogLevel } from "./core/log.ts";
export type { Answer, Question } from "./core/source.ts";
export type { PlannedWrite } from "./core/plan.ts";
export type { SkippedWrite } from "./doors/present/skipped.ts";
export type { FileChange } from "./core/workspace.ts";
export type { Image } from "./core/records.ts";
export type { Asked, AskOptions } from "./doors/library/ask.ts";
export { CodeMode, type CodeModeOptions } from "./doors/library/codemode.ts";
export {
  type ApprovalAnswer,
  type AskHandler,
  type ExecuteOptions,
  type Execution,
  ExecutionError,
  type Uploads,
} from "./doors/library/execution.ts";
export type { HostFunction, HostTool, ProxyHandler } from "./sources/host/tools.ts";
export { PythonSandbox, type PythonSandboxOptions } from "./doors/library/python-sandbox.ts";
export type { LibraryTool } from "./doors/library/tools.ts";
export type { ToolInfo } from "./doors/library/tool-list.ts";
export type { LogHandler } from "./doors/library/transcript.ts";
export type { Address } from "./doors/http/address.ts";
export type { HttpServer } from "./doors/http/server.ts";
export type { AgentTool } from "./doors/library/runner.ts";
