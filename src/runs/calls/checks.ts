// The gate's checks, in its order. Each refuses a call by throwing.
import { isDeepStrictEqual } from "node:util";
import { untilAborted } from "../../platform/abort.ts";
import { causedBy, CodemodeError, limitError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { isNestedPast, type JsonObject } from "../../platform/json.ts";
import { isWrite } from "../../core/records.ts";
import { classed, fullName, NEXT_PAGE, readOnlyAdvice, type Tool } from "../../core/source.ts";
import { count } from "../../platform/text.ts";
import type { Call, RunCalls } from "./call.ts";
import { enterQueue } from "./send.ts";
import { verdictOn } from "./verdict.ts";

/** A wait in a server's queue that is worth a note. */
const NOTABLE_WAIT_MS = 1000;

export function limits({ planned }: Call, { run, started }: RunCalls): void {
  const { maxCalls, maxCallsPerSecond } = run.generation.settings;
  if (planned) return;
  if (++started.total > maxCalls) {
    throw limitError(
      "maxCalls",
      `A run may make ${count(maxCalls, "call")}. Split the work over several runs`,
    );
  }
  const nowMs = performance.now();
  if (nowMs - started.secondMs >= 1000) Object.assign(started, { secondMs: nowMs, inSecond: 0 });
  if (++started.inSecond > maxCallsPerSecond) {
    const limit = count(maxCallsPerSecond, "call");
    throw limitError("maxCallsPerSecond", `A run may start ${limit} a second. Sleep between batches`);
  }
}

export async function name(call: Call, { run }: RunCalls): Promise<void> {
  const { registry, policies } = run.generation;
  const { server, tool, exact } = call.written;
  const { isVisible } = policies.of(run.spec.caller);
  call.tool = await registry.resolve(server, tool, exact, isVisible);
  const source = registry.sourceOf(call.tool);
  // A cached listing may be out of date, and policy must judge the tool as it is now.
  if (!source.listing()?.cached || !isVisible(call.tool)) return;
  await source.load();
  call.tool = await registry.resolve(server, tool, exact, isVisible);
}

/** Before the schema check this judges the tool, and after it the arguments too. */
export function policy(call: Call, calls: RunCalls): void {
  const { tool } = call;
  const verdict = verdictOn(call, calls);
  if (verdict.action !== "deny") return;
  const isForWriting = /read-only|"@/.test(verdict.reason);
  throw notSent(
    tool,
    `${verdict.reason}. ${verdict.doubt ?? "Only the user can change that"}`,
    isForWriting ? readOnlyAdvice(tool) : "",
  );
}

export async function schema(call: Call, { run, plan }: RunCalls): Promise<void> {
  const { registry, settings } = run.generation;
  let { args, kwargs } = call.written;
  if (isNestedPast(args, settings.maxNesting) || isNestedPast(kwargs, settings.maxNesting)) {
    const levels = count(settings.maxNesting, "level");
    throw limitError("maxNesting", `The arguments of ${fullName(call.tool)} are nested past ${levels}`);
  }
  if (plan) [args, kwargs] = [plan.fill(args), plan.fill(kwargs)];
  call.isOpen = plan?.hasPlaceholder([args, kwargs]);
  call.args = await registry.prepare(call.tool, args, kwargs, call.isOpen ? plan?.hasPlaceholder : undefined);
  if (call.written.page) call.args = { ...call.args, [NEXT_PAGE]: call.written.page };
  call.tool = classed(call.tool, call.args);
  if (!plan || !call.planned) return;
  // A filled-in dict could be taken for all the arguments. None may be left out, as in any call.
  const given = (all: JsonObject): JsonObject =>
    Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
  if (fullName(call.tool) !== fullName(call.planned.tool))
    throw notSent(call.tool, `the plan showed ${fullName(call.planned.tool)}. Call it by its exact name`);
  if (!isDeepStrictEqual(given(call.args), given(plan.fill(call.planned.args))))
    throw notSent(call.tool, "its arguments are not those that the plan showed. Pass them by keyword");
}

/** A read must see the writes that were collected before it. One that the plan itself sends has its place already. */
export function stage(call: Call, calls: RunCalls): Promise<void> | void {
  if (isWrite(call) || call.planned || !calls.plan?.holdsUp(call)) return;
  call.markArrived?.();
  return calls.plan.settle().then(() => schema(call, calls));
}

/** An objection stops the whole run, so that no `except` can step over the doubt. */
export async function replay(call: Call, { run, replayLine }: RunCalls): Promise<void> {
  const { tool, args } = call;
  if (!run.replay) return;
  call.markArrived?.();
  // A planned write is compared with the journal once, as soon as its arguments are known.
  if (call.isOpen || (call.planned && !call.planned.isOpen)) return;
  const place = run.replay.earlyPlace(tool, args);
  if (place !== undefined) await replayLine.wait(place);
  call.signal.throwIfAborted();
  call.earlier = run.replay.claim(tool, args);
  if (call.earlier) {
    call.decision = "replayed";
    return replayLine.onReplayed();
  }
  await call.turn.ready;
  // The other calls of a gather may yet claim the records that stand in the way.
  if (run.replay.objection(tool, args)) await replayLine.wait(Infinity);
  call.signal.throwIfAborted();
  const objection = run.replay.objection(tool, args);
  if (objection) run.stop(objection);
  if (objection) throw objection;
  const warning = run.replay.warning(tool);
  if (warning) run.notes.add(warning);
  call.earlier = run.replay.release(tool, args);
}

export function plan(call: Call, calls: RunCalls): Promise<void> | void {
  const { plan: collector, approvals } = calls;
  if (!collector || call.planned) return;
  return Promise.resolve(call.turn.ready).then(() => {
    if (!isWrite(call)) return stage(call, calls);
    const isAsked = verdictOn(call, calls).action === "ask" && !approvals.isExcepted(call.tool, call.args);
    if (collector.takes(isAsked)) call.collected = collector.collect(call, isAsked);
  });
}

/** A stage can end with its writes unsent, as when the script raises while the user is asked. */
export function filled({ tool, isOpen }: Call): void {
  if (isOpen) throw notSent(tool, "it needs the result of a planned write that was not sent");
}

export async function approval(call: Call, calls: RunCalls): Promise<void> {
  const { tool, args, signal } = call;
  const { run, approvals } = calls;
  await call.turn.ready;
  if (
    run.spec.options.askBeforeWrites &&
    isWrite(call) &&
    !(await approvals.mayWrite(tool, args, run.signal))
  ) {
    run.stop(new CodemodeError("cancelled", "Stopped before its first write: the user did not agree."));
    throw run.signal.reason;
  }
  if (call.decision === "approved" || verdictOn(call, calls).action !== "ask") return;
  if (readOnlyAdvice(tool)) run.notes.add(readOnlyAdvice(tool));
  await approvals.require(tool, args, signal);
  call.decision = "approved";
}

export async function queue(call: Call, calls: RunCalls): Promise<void> {
  const sinceMs = performance.now();
  const admitted = enterQueue(call, calls);
  // The call has its place in the queue now, so the run's next call to this server may follow.
  call.turn.pass();
  await admitted;
  if (call.tool.parallel || performance.now() - sinceMs <= NOTABLE_WAIT_MS) return;
  calls.run.notes.add(
    `Calls waited in line for ${call.tool.server}, which takes calls that are not read-only one at a time. ` +
      `The user can lift that with "parallel" or "readOnly" in its config entry.`,
  );
}

/** A server can take minutes to start. The checks that follow must come after that wait. */
export function connection({ tool, signal }: Call, { run }: RunCalls): Promise<void> | void {
  const source = run.generation.registry.sourceOf(tool);
  if (source.status().state !== "ready") return untilAborted(source.load(), signal).then(() => {});
}

/** A write is in the store before it leaves. */
export function record(call: Call, { run, caller }: RunCalls): Promise<void> | void {
  run.signal.throwIfAborted();
  call.signal.throwIfAborted();
  call.record = caller.journal.open(run, call.tool, call.args, call.earlier);
  call.record.atMs = Math.round(performance.now() - run.acceptedMs);
  if (isWrite(call)) return saveWrite(call, run);
}

/** A gateway that was paused may have lost the run meanwhile. Saving it again finds that out, and stops it. */
export function ownership(call: Call, { run }: RunCalls): Promise<void> | void {
  if (run.keeper.isOverdue) return isWrite(call) ? saveWrite(call, run) : run.keeper.save().catch(() => {});
}

function saveWrite({ tool }: Call, run: RunCalls["run"]): Promise<void> {
  return run.keeper.save("durably").catch((error: unknown) => {
    throw causedBy(
      error,
      "store",
      `${fullName(tool)} was not sent, because it could not be recorded first. ${messageOf(error)}`,
    );
  });
}

/** The policy may have been tightened while the call waited. */
export function policyAgain(call: Call, calls: RunCalls): void {
  if (calls.run.generation.policies === calls.caller.runtime.generation.policies) return;
  policy(call, calls);
  if (verdictOn(call, calls).action === "ask" && call.decision !== "approved") {
    throw notSent(call.tool, "while it waited, the policy was changed to ask the user first. Call it again");
  }
}

export function stillWanted({ tool, signal }: Call, { run }: RunCalls): void {
  if (!run.signal.aborted && !signal.aborted) return;
  throw new CodemodeError("cancelled", `${fullName(tool)} was not sent: its run had stopped.`);
}

function notSent(tool: Tool, reason: string, advice = ""): CodemodeError {
  return new CodemodeError("policy", `${fullName(tool)} was not sent: ${reason}. ${advice}`.trim(), {
    server: tool.server,
    tool: tool.name,
  });
}
