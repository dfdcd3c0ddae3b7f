// Runs and calls as people and their programs see them, in `codemode runs --json` and the console.
import { type RunRecord } from "../core/records.ts";
import { type CallRecord, isWrite } from "../core/calls.ts";
import { fullName } from "../core/source.ts";

export type RunView = Pick<RunRecord, "id" | "status" | "caller" | "session" | "attempt" | "code"> & {
  time: string;
  error?: string;
};

export type CallView = Pick<
  CallRecord,
  "id" | "run" | "state" | "arguments" | "error" | "atMs" | "ms" | "script"
> & {
  tool: string;
  isWrite: boolean;
};

export function runView({
  id,
  status,
  caller,
  session,
  attempt,
  startedAt,
  code,
  account,
}: RunRecord): RunView {
  return {
    id,
    status,
    time: new Date(startedAt).toISOString(),
    caller,
    session,
    attempt,
    code,
    error: account.error?.message,
  };
}

export function callView(call: CallRecord): CallView {
  const { id, run, state, error, atMs, ms, script } = call;
  return {
    id,
    run,
    tool: fullName(call.tool),
    isWrite: isWrite(call),
    state,
    arguments: call.arguments,
    error,
    atMs,
    ms,
    script,
  };
}
