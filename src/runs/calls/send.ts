// What becomes of a call that has passed the gate.
import type { AuditEvent } from "../../core/audit.ts";
import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { mapText } from "../../platform/json.ts";
import { type CallRecord, isWrite } from "../../core/records.ts";
import { SCRIPT_ENDED } from "../../core/sandbox.ts";
import { type Answer, fullName, type Question } from "../../core/source.ts";
import { masker } from "../../platform/text.ts";
import type { Run } from "../run.ts";
import type { Answered, Call, RunCalls } from "./call.ts";

export function send(call: Call, calls: RunCalls): Promise<Answered> {
  if (!isWrite(call)) return deliver(call, call.signal, calls);
  // Cancelling a write leaves its outcome unknown, so the end of the script alone does not cancel it.
  const { run, writesInFlight } = calls;
  const cancelling = new AbortController();
  const cancel = (): void => {
    if (run.signal.aborted) cancelling.abort(run.signal.reason);
    else if (call.signal.reason !== SCRIPT_ENDED) cancelling.abort(call.signal.reason);
  };
  for (const signal of [call.signal, run.signal]) signal.addEventListener("abort", cancel);
  const delivery = deliver(call, cancelling.signal, calls);
  const ended = Promise.allSettled([delivery]).then(() => {
    run.signal.removeEventListener("abort", cancel);
    writesInFlight.delete(ended);
  });
  writesInFlight.add(ended);
  return delivery;
}

async function deliver(call: Call, signal: AbortSignal, calls: RunCalls): Promise<Answered> {
  const { tool, args, record, decision, written } = call;
  const { run, caller, workspace, sandbox, suspects } = calls;
  const { registry } = run.generation;
  const facts = describe(call, record, calls);
  if (isWrite(call)) audit(run, { event: "send", ...facts });

  const sentMs = performance.now();
  const span = run.span?.startCall(tool, decision);
  let bytes: number | undefined;
  let errorType: string | undefined;
  try {
    let result = await registry.sourceOf(tool).call(tool, args, {
      caller: run.spec.caller,
      signal,
      run,
      endsInMs: () => run.endsInMs,
      workspace,
      attachment: written.attachment,
      trace: span?.context,
      onProgress: (progress) => run.watchers.forEach((watcher) => watcher.onProgress?.(progress)),
      ask: (question) => askForSource(question, call, calls),
    });
    if (result.isError) result = mapText(result, masker(run.generation.config.secrets));
    if (result.isError) errorType = "tool_error";
    const failed = result.mayHaveRun && isWrite(call) ? "unknown" : "failed";
    // An HTTP read's response travels in its attachment, so there is nothing to replay.
    const kept = written.attachment && !isWrite(call) ? undefined : result;
    bytes = caller.journal.settle(run, record, result.isError ? failed : "done", kept);
    if (!result.isError && !written.attachment && !tool.script) registry.learn(tool, result);
    suspects.check(record, result);
    return { record, result, isScript: tool.script !== undefined };
  } catch (error) {
    record.error = messageOf(error);
    errorType = error instanceof CodemodeError ? error.code : "_OTHER";
    if (bytes === undefined)
      caller.journal.settle(run, record, isWrite(call) && mayHaveRun(error) ? "unknown" : "failed");
    throw error;
  } finally {
    span?.end(errorType);
    const ms = (record.ms = Math.round((performance.now() - sentMs) * 10) / 10);
    audit(run, { event: "call", ...facts, state: record.state, ms, bytes, error: record.error });
    // A task group cancels its calls one by one. After a write is cancelled, its place in the queue is held until
    // the script has cancelled the rest, so that the queued writes do not start.
    if (signal.aborted && isWrite(call)) await sandbox.untilIdle();
    call.leaveQueue?.();
    // If this fails, a later save has the result, or the write counts as unknown.
    if (isWrite(call) && caller.runtime.store.lasting) await run.keeper.save().catch(() => {});
  }
}

export function answerFromJournal(call: Call, calls: RunCalls): Answered {
  const { tool, args, earlier, turn } = call;
  const { run, caller, suspects } = calls;
  const result = earlier?.result;
  if (!result) {
    run.notes.add(
      `A ${fullName(tool)} call had finished earlier and was not sent again, but its result was too large to keep ` +
        `(the "maxJournalSize" setting), so it gave None.`,
    );
  }
  turn.pass();
  const record = caller.journal.open(run, tool, args, earlier);
  if (earlier) caller.journal.release(earlier);
  const bytes = caller.journal.settle(run, record, "replayed", result);
  if (result) suspects.check(record, result);
  audit(run, { event: "call", ...describe(call, record, calls), bytes });
  run.span?.startCall(tool, "replayed").end();
  return { record, result: result ?? { content: [] } };
}

/** Notes in `record` which saved script made the call, and gives what each of the call's audit lines says. */
function describe(
  { tool, args, decision, written }: Call,
  record: CallRecord,
  { scripts }: RunCalls,
): Omit<AuditEvent & { event: "send" }, "event"> {
  if (tool.script) scripts.set(record.id, { name: tool.name, hash: tool.script });
  record.script = scripts.get(written.via) ?? scripts.get(record.id);
  return { call: record.id, tool: fullName(tool), arguments: args, decision, script: record.script };
}

/** The call has its place as soon as this returns. The promise resolves when it may be sent. */
export function enterQueue(call: Call, { caller }: RunCalls): Promise<void> {
  const place = caller.queueOf(call.tool.server).enter(call.tool.parallel, caller, call.signal);
  return Promise.resolve(place).then((leave) => void (call.leaveQueue = leave));
}

export function audit({ id, spec, generation }: Run, event: AuditEvent): void {
  generation.audit?.record(id, spec.caller, event);
}

/** While the user is asked, the call gives up its place in the queue. */
async function askForSource(question: Question, call: Call, calls: RunCalls): Promise<Answer> {
  const { questions } = calls.run;
  const name = fullName(call.tool);
  call.leaveQueue?.();
  // A server's question must not pass for one of our approvals.
  const { approval: _forged, ...form } = question;
  const asked = { ...form, message: `${name} asks: ${question.message}` };
  const answer = await questions.inTurn(() =>
    questions.ask(asked, `an answer to a question from ${name}`, call.signal),
  );
  await enterQueue(call, calls);
  // The call may have ended while it waited.
  if (call.record.state !== "sent") call.leaveQueue?.();
  return answer;
}

/** Only a clear refusal shows that nothing happened. */
function mayHaveRun(error: unknown): boolean {
  if (!(error instanceof CodemodeError)) return true;
  const { mayHaveRun } = error.details;
  return typeof mayHaveRun === "boolean"
    ? mayHaveRun
    : !["tool", "host", "os", "validation", "policy", "config", "usage"].includes(error.code);
}
