export type { WrittenSettings as Settings } from "./config/settings/written.ts";
export { CodemodeError, type ErrorCode } from "./core/errors.ts";
export type { Json, JsonObject } from "./core/json.ts";
export type { LogLevel } from "./core/log.ts";
export type { Answer, Question } from "./core/source.ts";
export type { FileChange } from "./core/workspace.ts";
export type { Image } from "./execution/outcome.ts";
export type { Asked, AskOptions } from "./library/ask.ts";
export { CodeMode, type CodeModeOptions } from "./library/codemode.ts";
export {
  type AskHandler,
  type ExecuteOptions,
  type Execution,
  ExecutionError,
  type Uploads,
} from "./library/execution.ts";
export type { HostFunction, HostTool, LibraryTool, ProxyHandler } from "./library/host-tools.ts";
export { PythonSandbox, type PythonSandboxOptions } from "./library/python-sandbox.ts";
export type { ToolInfo } from "./library/tool-list.ts";
export type { LogHandler } from "./library/transcript.ts";
export type { Address } from "./server/http/address.ts";
export type { HttpServer } from "./server/http/server.ts";
