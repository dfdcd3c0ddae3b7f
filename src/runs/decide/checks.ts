// The checks that every call passes. Each refuses a call by throwing.
import { matchesIn } from "../../catalog/discovery/directory.ts";
import { notesOnNone } from "../../catalog/discovery/omissions.ts";
import type { Refusal } from "../../core/calls.ts";
import { CodemodeError, limitError } from "../../core/errors.ts";
import type { Settings } from "../../core/settings.ts";
import { classed, fullName, NEXT_PAGE, readOnlyAdvice, type Tool } from "../../core/source.ts";
import type { CallFiles } from "../../core/workspace.ts";
import { isNestedPast, type JsonObject } from "../../platform/json.ts";
import { count } from "../../platform/text.ts";
import type { Run } from "../lifecycle/run.ts";
import type { Placeholders } from "../plans/placeholders/placeholders.ts";
import { strictest, type Verdict } from "../policy/policy.ts";
import type { Generation } from "../runtime.ts";
import type { Call, CallScope, WrittenCall } from "./call.ts";

type Judged = Pick<Call, "tool"> & Partial<Pick<Call, "args" | "isOpen">>;

/** How many calls a run has started: in all, and in the last second. */
export class CallCount {
  total = 0;
  #inSecond = 0;
  #secondMs = -Infinity;

  add({ maxCalls, maxCallsPerSecond }: Settings): void {
    if (++this.total > maxCalls) {
      const limit = count(maxCalls, "call");
      throw limitError("maxCalls", `A run may make ${limit}. Split the work over several runs`);
    }
    const nowMs = performance.now();
    if (nowMs - this.#secondMs >= 1000) [this.#secondMs, this.#inSecond] = [nowMs, 0];
    if (++this.#inSecond > maxCallsPerSecond) {
      const limit = count(maxCallsPerSecond, "call");
      throw limitError("maxCallsPerSecond", `A run may start ${limit} a second. Sleep between batches`);
    }
  }
}

/** The tool is found in the run's own generation, so a call goes to the server that was checked and shown. */
export async function toolOf({ server, tool: name, exact }: WrittenCall, run: Run): Promise<Tool> {
  const { registry, policies } = run.generation;
  const { isVisible } = policies.of(run.spec.caller);
  if (run.spec.isFromApp) {
    const { appTools } = await registry.sourceOf({ server }).load();
    const appTool = appTools?.find((each) => each.name === name);
    if (appTool) return appTool;
  }
  const tool = await registry.resolve(server, name, exact, isVisible);
  const source = registry.sourceOf(tool);
  // A cached listing may be out of date, and policy must judge the tool as it is now.
  if (!source.listing()?.cached || !isVisible(tool)) return tool;
  await source.load();
  return registry.resolve(server, name, exact, isVisible);
}

/** Without arguments, this judges the tool alone. */
export function permitted(call: Judged, run: Run): Verdict {
  const verdict = verdictOn(call, run);
  if (verdict.action !== "deny") return verdict;
  const isForWriting = /read-only|"@/.test(verdict.reason);
  throw notSent(
    call.tool,
    `${verdict.reason}. ${verdict.doubt ?? "Only the user can change that"}`,
    isForWriting ? readOnlyAdvice(call.tool) : "",
  );
}

/** What the policy says of one call. */
export function verdictOn(call: Judged, run: Run): Verdict {
  return verdictWithParts(call, run.generation, (tool, args) => verdictOnTool(tool, args, call, run));
}

/** A call that does the work of other tools gets the strictest of their verdicts and its own. */
export function verdictWithParts(
  { tool, args }: Judged,
  generation: Pick<Generation, "registry">,
  judge: (tool: Tool, args: JsonObject | undefined) => Verdict,
): Verdict {
  const own = judge(tool, args);
  if (!args || !tool.partsOf) return own;
  const ofParts = tool.partsOf(args).map((part): Verdict => {
    const offered = listed(generation, tool.server, part.tool);
    if (!offered) return { action: "deny", reason: `it uses ${part.tool}, which its entry does not offer` };
    return judge(offered, part.args);
  });
  return strictest([own, ...ofParts]);
}

/** An edit can tighten a run's policy, and cannot loosen it. */
function verdictOnTool(tool: Tool, args: JsonObject | undefined, { isOpen }: Judged, run: Run): Verdict {
  const given = args && { args, isOpen };
  const generation = run.runtime.generation.of(run.spec.caller);
  const leased = run.generation.policies.of(run.spec.caller).judge(tool, given);
  if (generation.policies === run.generation.policies) return leased;
  // The edit may also have taken the tool out of its entry's `readOnly`.
  const now = listed(generation, tool.server, tool.name) ?? tool;
  const latest = generation.policies.of(run.spec.caller);
  return strictest([leased, latest.judge(tool, given), latest.judge(args ? classed(now, args) : now, given)]);
}

function listed({ registry }: Pick<Generation, "registry">, server: string, tool: string): Tool | undefined {
  return matchesIn(registry.source(server)?.listing(), tool, true)[0];
}

/** The call with its arguments named, checked against the schema, and filled in as far as they can be. */
export async function prepared(
  { written, signal, tool }: Pick<Call, "written" | "signal" | "tool">,
  { run, files }: CallScope,
  placeholders?: Placeholders,
): Promise<Call> {
  const { registry, settings } = run.generation;
  let { args: positional, kwargs } = written;
  if (isNestedPast(positional, settings.maxNesting) || isNestedPast(kwargs, settings.maxNesting)) {
    const levels = count(settings.maxNesting, "level");
    throw limitError("maxNesting", `The arguments of ${fullName(tool)} are nested past ${levels}`);
  }
  if (placeholders?.isIn([positional, kwargs])) {
    await placeholders.learn([positional, kwargs]);
    [positional, kwargs] = [placeholders.fill(positional), placeholders.fill(kwargs)];
  }
  const isOpen = placeholders?.isIn([positional, kwargs]) ? placeholders.isIn : undefined;
  let args = await registry.prepare(tool, positional, kwargs, isOpen);
  if (written.page) args = { ...args, [NEXT_PAGE]: written.page };
  const called = classed(tool, args);
  for (const note of notesOnNone(registry, called, positional, kwargs)) run.notes.add(note);
  return { written, signal, tool: called, args, isOpen, files: files.ofTry.ofCall(called, args) };
}

/** What is sent must be what was checked, compared and shown. */
export function checkFiles({ tool, files }: Call, now: CallFiles | undefined): void {
  const changed = files && (now ? now.changedSince(files) : files.paths[0]);
  if (changed)
    throw notSent(tool, `${changed} changed while the call waited. Call it again to send the new content`);
}

export function notSent(tool: Pick<Tool, "server" | "name">, reason: string, advice = ""): CodemodeError {
  return new CodemodeError("policy", `${fullName(tool)} was not sent: ${reason}. ${advice}`.trim(), {
    server: tool.server,
    tool: tool.name,
  });
}

const REFUSALS: Partial<Record<CodemodeError["code"], Refusal>> = {
  limit: "limited",
  name: "invalid",
  validation: "invalid",
  policy: "denied",
  resume: "held",
};

/** What the ledger calls the refusal that this error stands for. */
export function refusalBy(error: unknown): Refusal {
  if (!(error instanceof CodemodeError)) return "unsent";
  return error.details.setting === "maxNesting" ? "invalid" : (REFUSALS[error.code] ?? "unsent");
}
