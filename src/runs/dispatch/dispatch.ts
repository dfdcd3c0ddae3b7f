// The only code that sends a call. It takes a row that is approved, and a write leaves only once the store has it as
// sent. So a write that a kill cuts off is always on record, and a row that is not approved, such as any write of a dry
// run, cannot leave whatever the code before has decided.
import { type CallRecord, isWrite } from "../../core/calls.ts";
import { causedBy, CodemodeError } from "../../core/errors.ts";
import { SCRIPT_ENDED } from "../../core/sandbox.ts";
import { type Answer, fullName, type Question, type ToolResult } from "../../core/source.ts";
import { untilAborted } from "../../platform/abort.ts";
import { messageOf } from "../../platform/errors.ts";
import { mapText } from "../../platform/json.ts";
import type { Release, Turn } from "../../platform/queue.ts";
import type { Answered, Call, CallScope } from "../decide/call.ts";
import { checkFiles, notSent, permitted } from "../decide/checks.ts";
import { auditFacts } from "../lifecycle/run-calls.ts";
import { Suspects } from "./suspects.ts";
import { reasonIn } from "./unwrap.ts";
import { clip } from "../../platform/text.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";

/** A wait in a server's queue that is worth a note. */
const NOTABLE_WAIT_MS = 1000;

/** A call's place in its server's queue, which it gives up while the user is asked. */
type Place = { leave: Release };

export class Dispatcher {
  readonly #scope: CallScope;
  readonly #suspects: Suspects;
  readonly #writesInFlight = new Set<Promise<unknown>>();
  /** By server: resolves when all of its writes so far have ended, even those that still wait in its queue. */
  readonly #writesEnded = new Map<string, Promise<void>>();

  constructor(scope: CallScope) {
    this.#scope = scope;
    this.#suspects = new Suspects(scope.run);
  }

  /** If this rejects before the call has left, the row is still to be refused. */
  dispatch(row: CallRecord, call: Call, turn?: Turn): Promise<Answered> {
    if (call.written.isPage) return this.#dispatchPage(row, call, turn);
    const answered = this.#dispatch(row, call, turn);
    if (isWrite(row)) {
      const { server } = call.tool;
      const earlier = this.#writesEnded.get(server);
      this.#writesEnded.set(
        server,
        answered.then(
          () => earlier,
          () => earlier,
        ),
      );
    }
    return answered;
  }

  /** A write that is still on its way could land between two pages, and move items from one to the other. */
  async #dispatchPage(row: CallRecord, call: Call, turn?: Turn): Promise<Answered> {
    const writesEnded = this.#writesEnded.get(call.tool.server);
    if (writesEnded) await untilAborted(writesEnded, call.signal);
    return this.#dispatch(row, call, turn);
  }

  async #dispatch(row: CallRecord, call: Call, turn?: Turn): Promise<Answered> {
    const { run, files } = this.#scope;
    const { tool, signal } = call;
    const place = { leave: await this.#admitted(call, turn) };
    try {
      // A server can take minutes to start. The last checks must come after that wait.
      const source = run.generation.registry.sourceOf(tool);
      if (source.status().state !== "ready") await untilAborted(source.load(), signal);
      this.#checkAgain(row, call);
      files.beforeSending(call);
      if (call.files && (isWrite(row) || row.decision?.verdict === "approved")) {
        const now = files.ofTry.ofCall(tool, call.args);
        checkFiles(call, now);
        call = { ...call, files: now };
      }
      if (!run.calls.move(row, { to: "sent", atMs: run.ageMs }))
        throw new CodemodeError("cancelled", `${fullName(tool)} was not sent: it was not approved.`);
      if (isWrite(row)) await this.#record(call);
      // A gateway that was paused may have lost the run meanwhile. Saving it again finds that out, and stops it.
      if (run.keeper.isOverdue) await (isWrite(row) ? this.#record(call) : run.keeper.save().catch(() => {}));
      this.#checkAgain(row, call);
    } catch (error) {
      place.leave();
      throw error;
    }
    return isWrite(row) ? this.#deliverWrite(row, call, place) : this.#deliver(row, call, signal, place);
  }

  /** Answers a call with the result of an earlier try. */
  replay(row: CallRecord): Answered {
    const { run } = this.#scope;
    const { result, tool } = row;
    this.#scope.files.ofTry.restore(row.id);
    if (result) this.#suspects.check(row, result);
    else {
      run.notes.add(
        `A ${fullName(tool)} call had finished earlier and was not sent again, but its result was too large to keep ` +
          `(the "maxJournalSize" setting), so it gave None.`,
      );
    }
    run.calls.replay(row);
    run.span?.startCall(tool, "replayed").end();
    return { record: row, result: result ?? { content: [] } };
  }

  /** The writes that the script left in flight get until the run's deadline to finish. */
  async close(): Promise<void> {
    const { run } = this.#scope;
    if (this.#writesInFlight.size > 0)
      await untilAborted(Promise.all(this.#writesInFlight), run.signal).catch(() => {});
    if (this.#suspects.note) run.notes.add(this.#suspects.note);
  }

  async #admitted({ tool, signal }: Call, turn?: Turn): Promise<Release> {
    const { run } = this.#scope;
    const sinceMs = performance.now();
    const entering = run.runtime.queueOf(tool.server).enter(tool.parallel, run.spec.caller, signal);
    // The call has its place in the queue now, so the run's next call to this server may follow.
    turn?.pass();
    const leave = await entering;
    if (!tool.parallel && performance.now() - sinceMs > NOTABLE_WAIT_MS) {
      run.notes.add(
        `Calls waited in line for ${tool.server}, which takes calls that are not read-only one at a time. ` +
          `The user can lift that with "parallel" or "readOnly" in its config entry.`,
      );
    }
    return leave;
  }

  /** The run may have stopped while the call waited, or its policy may have been tightened. */
  #checkAgain(row: CallRecord, call: Call): void {
    const { run } = this.#scope;
    if (run.signal.aborted || call.signal.aborted)
      throw new CodemodeError("cancelled", `${fullName(call.tool)} was not sent: its run had stopped.`);
    if (run.generation.policies === run.runtime.generation.policies) return;
    if (permitted(call, run).action === "ask" && row.decision?.verdict !== "approved")
      throw notSent(
        call.tool,
        "while it waited, the policy was changed to ask the user first. Call it again",
      );
  }

  async #record({ tool }: Call): Promise<void> {
    const { keeper, spec } = this.#scope.run;
    try {
      await keeper.save("durably");
      // Another replica may have removed the caller a moment ago.
      await spec.admission?.confirm();
    } catch (error) {
      const message = `${fullName(tool)} was not sent, because it could not be recorded first. ${messageOf(error)}`;
      throw causedBy(error, "store", message);
    }
  }

  /** Cancelling a write leaves its outcome unknown, so the end of the script alone does not cancel it. */
  #deliverWrite(row: CallRecord, call: Call, place: Place): Promise<Answered> {
    const { run } = this.#scope;
    const cancelling = new AbortController();
    const cancel = (): void => {
      if (run.signal.aborted) cancelling.abort(run.signal.reason);
      else if (call.signal.reason !== SCRIPT_ENDED) cancelling.abort(call.signal.reason);
    };
    for (const signal of [call.signal, run.signal]) signal.addEventListener("abort", cancel);
    run.audit({ event: "send", ...auditFacts(row) });
    const delivery = this.#deliver(row, call, cancelling.signal, place);
    const ended = Promise.allSettled([delivery]).then(() => {
      run.signal.removeEventListener("abort", cancel);
      this.#writesInFlight.delete(ended);
    });
    this.#writesInFlight.add(ended);
    return delivery;
  }

  async #deliver(row: CallRecord, call: Call, signal: AbortSignal, place: Place): Promise<Answered> {
    const { run, workspace, sandbox } = this.#scope;
    const { tool, args, written } = call;
    const { registry } = run.generation;
    const sentMs = performance.now();
    const tookMs = (): number => Math.round((performance.now() - sentMs) * 10) / 10;
    const span = run.span?.startCall(tool, row.decision?.verdict ?? "allowed");
    try {
      call.apply?.();
      if (isWrite(row)) call.files?.prepare();
      let result: ToolResult = call.apply
        ? { content: [] }
        : await registry.sourceOf(tool).call(tool, args, {
            caller: run.spec.caller,
            signal,
            run,
            endsInMs: () => run.endsInMs,
            timedOutAfterMs: () =>
              run.signal.reason?.code === "timeout" ? run.spec.timeoutSeconds * 1000 : undefined,
            workspace,
            attachment: written.attachment,
            trace: span?.context,
            onProgress: (progress) => run.watchers.forEach((watcher) => watcher.onProgress?.(progress)),
            ask: (question) => this.#askForSource(question, row, call, place),
          });
      call.files?.keep(row.id);
      if (result.isError) result = mapText(result, run.mask);
      // An HTTP read's response travels in its attachment, so there is nothing to replay. Nor is a check replayed.
      const kept = (written.attachment && !isWrite(row)) || row.checks ? undefined : result;
      run.calls.move(row, { ...this.#judge(row, result), result: kept, ms: tookMs() });
      span?.end(result.isError ? "tool_error" : undefined);
      if (!result.isError && !written.attachment && !tool.script && !call.apply) registry.learn(tool, result);
      return { record: row, result, isScript: !!tool.script };
    } catch (error) {
      const to = isWrite(row) && mayHaveRun(error) ? "unknown" : "failed";
      run.calls.move(row, { to, error: messageOf(error), ms: tookMs() });
      span?.end(error instanceof CodemodeError ? error.code : "_OTHER");
      throw error;
    } finally {
      // A task group cancels its calls one by one. After a write is cancelled, its place in the queue is held until
      // the script has cancelled the rest, so that the queued writes do not start.
      if (signal.aborted && isWrite(row)) await sandbox.untilIdle();
      place.leave();
      // If this fails, a later save has the result, or the write counts as unknown.
      if (isWrite(row)) await run.keeper.save().catch(() => {});
    }
  }

  /** The state that an answer gives its row. */
  #judge(row: CallRecord, result: ToolResult): { to: "done" | "failed" | "unknown"; error?: string } {
    if (result.isError) {
      const error = clip(reasonIn(result), FIXED_LIMITS.auditFieldChars);
      return { to: result.mayHaveRun && isWrite(row) ? "unknown" : "failed", error };
    }
    if (row.checks) return { to: "done" };
    // It is made again after the plan's writes, so the reply has no need to name it.
    if (row.isEarly && this.#suspects.looksLikeFailure(row, result))
      return { to: "failed", error: "Its answer looks like a failure." };
    const quoted = this.#suspects.check(row, result);
    if (quoted === undefined || !isWrite(row)) return { to: "done" };
    this.#scope.run.calls.amend(row, { isFlagged: true });
    return { to: "unknown", error: `Its answer looks like a failure: ${quoted}` };
  }

  /** While the user is asked, the call gives up its place in the queue. */
  async #askForSource(question: Question, row: CallRecord, call: Call, place: Place): Promise<Answer> {
    const { questions } = this.#scope.run;
    const name = fullName(call.tool);
    place.leave();
    // A server's question must not pass for one of our approvals.
    const { approval: _forged, ...form } = question;
    const asked = { ...form, message: `${name} asks: ${question.message}` };
    const answer = await questions.inTurn(() =>
      questions.askForm(asked, `an answer to a question from ${name}`, call.signal),
    );
    place.leave = await this.#admitted(call);
    // The call may have ended while it waited.
    if (row.state !== "sent") place.leave();
    return answer;
  }
}

/** Only a clear refusal shows that nothing happened. */
function mayHaveRun(error: unknown): boolean {
  if (!(error instanceof CodemodeError)) return true;
  const { mayHaveRun } = error.details;
  return typeof mayHaveRun === "boolean"
    ? mayHaveRun
    : !["tool", "host", "os", "validation", "policy", "config", "usage"].includes(error.code);
}
