// What a plan has to do with a script's files.
import type { CallRecord } from "../../core/calls.ts";
import type { HeldChange } from "../../core/workspace.ts";
import { stringifyJson } from "../../platform/json.ts";
import type { Call, CallScope } from "../decide/call.ts";
import { verdictOn } from "../decide/checks.ts";

/** Whether the call may read or change the script's files. */
export function usesFiles({ tool, args, files }: Call, { run }: CallScope): boolean {
  if (files?.isHeld) return true;
  const { folders, hostFolders } = run.generation.workspaceOf(run.spec.caller);
  const text = stringifyJson(args);
  const paths = [...folders, ...Object.entries(hostFolders).flat()];
  return tool.usesFiles === true || paths.some((path) => text.includes(JSON.stringify(path).slice(1, -1)));
}

/** `open()` is not denied outside a plan, so a rule that denies has the user asked. */
export function asksAbout(change: HeldChange, { run, files }: CallScope): boolean {
  if (!change.isUsers || run.spec.mode) return change.isUsers;
  return verdictOn({ tool: files.toolOf(change), args: { path: change.path } }, run).action !== "allow";
}

export async function asWrite(
  change: HeldChange,
  { run, files }: CallScope,
): Promise<{ call: Call; row: CallRecord }> {
  const [tool, args] = [files.toolOf(change), { path: change.path }];
  const written = { server: tool.server, tool: tool.name, exact: true, args: [], kwargs: args };
  const call = { written, signal: run.signal, tool, args, apply: () => change.apply() };
  return { call, row: await files.propose(change) };
}
