// A script's change to a file, as a step of a plan.
import type { HeldChange } from "../../core/workspace.ts";
import type { Call, CallScope } from "../decide/call.ts";
import { verdictOn } from "../decide/checks.ts";

/** `open()` is not denied outside a plan, so a rule that denies has the user asked. */
export function asksAbout(change: HeldChange, { run, files }: CallScope): boolean {
  if (!change.isUsers || run.spec.mode) return change.isUsers;
  return verdictOn({ tool: files.toolOf(change), args: { path: change.path } }, run).action !== "allow";
}

export function asCall(change: HeldChange, { run, files }: CallScope): Call {
  const [tool, args] = [files.toolOf(change), { path: change.path }];
  const written = { server: tool.server, tool: tool.name, exact: true, args: [], kwargs: args };
  return { written, signal: run.signal, tool, args, apply: () => change.apply() };
}
