import type { AuditEvent, Decision } from "../core/audit.ts";
import { CodemodeError, limitError, messageOf } from "../core/errors.ts";
import { isNestedPast, type Json, type JsonObject } from "../core/json.ts";
import { type Answer, fullName, type Question, type Tool, type ToolResult } from "../core/source.ts";
import { count } from "../core/text.ts";
import type { WorkspaceView } from "../core/workspace.ts";
import { Approvals } from "./approvals.ts";
import { isWrite, type Journal, type JournalEntry } from "./journal.ts";
import type { Policy } from "./policy.ts";
import { type Release, type ServerQueue, Turns } from "../core/queue.ts";
import type { Run } from "./run.ts";
import type { Runtime } from "./runtime.ts";

/** A call as the script wrote it. */
export interface WrittenCall {
  server: string;
  tool: string;
  exact: boolean;
  args: Json[];
  kwargs: JsonObject;
}

/** What the calls of one caller share. */
export interface CallScope {
  readonly name: string | undefined;
  readonly runtime: Runtime;
  readonly journal: Journal;
  readonly policy: Policy;
  queueOf(server: string): ServerQueue;
}

export interface Answered {
  entry: JournalEntry;
  /** Also here, since a full journal may have dropped it from the entry already. */
  result: ToolResult;
}

/** A wait in a server's line that is worth a note. */
const NOTABLE_WAIT_MS = 1000;
/** A task group gives its calls up one by one. The first to go must not make way for those behind it. */
const GIVEN_UP_HOLD_MS = 100;

/** The one path of every call: name, schema, policy, replay, approval, queue, journal, source. */
export class Calls {
  readonly #run: Run;
  readonly #scope: CallScope;
  readonly #workspace: WorkspaceView;
  readonly #approvals: Approvals;
  readonly #turns = new Turns();
  #total = 0;
  #second = { startMs: -Infinity, calls: 0 };

  constructor(run: Run, scope: CallScope, workspace: WorkspaceView) {
    this.#run = run;
    this.#scope = scope;
    this.#workspace = workspace;
    this.#approvals = new Approvals(run.questions);
  }

  async make(written: WrittenCall, signal: AbortSignal): Promise<Answered> {
    this.#count();
    const { policy } = this.#scope;
    const turn = this.#turns.take(written.server);
    let tool: Tool | undefined;
    let args: JsonObject | undefined;
    // What the audit log says if the step that follows throws.
    let decision: Decision = "invalid";
    try {
      tool = await this.#resolve(written);
      const verdict = policy.judge(tool);
      if (verdict.action === "deny") {
        decision = "denied";
        throw denied(tool, verdict.reason);
      }
      args = await this.#prepare(tool, written);

      const recorded = this.#run.plan.replay?.claim(tool, args);
      if (recorded) return this.#replay(recorded, args);

      await turn.ready;
      decision = "held";
      if (tool.effect !== "read") await this.#guardRetry(tool, args);
      decision = "declined";
      if (this.#run.plan.askBeforeWrites && tool.effect !== "read") await this.#confirmWrites(tool, args);
      const needsApproval = verdict.action === "ask";
      if (needsApproval) await this.#approvals.require(tool, args, signal);
      return this.#send(tool, args, needsApproval ? "approved" : "allowed", signal);
    } catch (error) {
      const name = tool ? fullName(tool) : `${written.server}.${written.tool}`;
      args ??= asWritten(written, this.#scope.runtime.settings.maxNesting);
      this.#audit({ event: "call", tool: name, arguments: args, decision, error: messageOf(error) });
      throw error;
    } finally {
      turn.pass();
    }
  }

  #count(): void {
    const { maxCalls, maxCallsPerSecond } = this.#scope.runtime.settings;
    if (++this.#total > maxCalls) {
      throw limitError(
        "maxCalls",
        `A run may make ${count(maxCalls, "call")}. Split the work over several runs`,
      );
    }
    const nowMs = performance.now();
    if (nowMs - this.#second.startMs >= 1000) this.#second = { startMs: nowMs, calls: 0 };
    if (++this.#second.calls > maxCallsPerSecond) {
      const limit = count(maxCallsPerSecond, "call");
      throw limitError("maxCallsPerSecond", `A run may start ${limit} a second. Sleep between batches`);
    }
  }

  /** A cached listing may be out of date, and policy must judge the tool as it is now. */
  async #resolve({ server, tool: written, exact }: WrittenCall): Promise<Tool> {
    const { runtime, policy } = this.#scope;
    const tool = await runtime.registry.resolve(server, written, exact, policy.isVisible);
    const source = runtime.registry.sourceOf(tool);
    if (!source.listing()?.cached || !policy.isVisible(tool)) return tool;
    await source.load();
    return runtime.registry.resolve(server, written, exact, policy.isVisible);
  }

  #prepare(tool: Tool, { args, kwargs }: WrittenCall): JsonObject | Promise<JsonObject> {
    const { registry, settings } = this.#scope.runtime;
    if (isNestedPast(args, settings.maxNesting) || isNestedPast(kwargs, settings.maxNesting)) {
      const levels = count(settings.maxNesting, "level");
      throw limitError("maxNesting", `The arguments of ${fullName(tool)} are nested past ${levels}`);
    }
    return registry.prepare(tool, args, kwargs);
  }

  #replay(recorded: JournalEntry, args: JsonObject): Answered {
    const { journal } = this.#scope;
    const name = fullName(recorded.tool);
    if (!recorded.result) {
      this.#run.notes.add(
        `A ${name} call had finished earlier and was not sent again, but its result was too large to keep ` +
          `(the "maxJournalSize" setting), so it gave None.`,
      );
    }
    const result = recorded.result ?? { content: [] };
    const entry = journal.open(this.#run.id, recorded.tool, args);
    this.#run.calls.push(entry);
    journal.release(recorded);
    const bytes = journal.settle(entry, "replayed", recorded.result);
    this.#audit({ event: "call", call: entry.id, tool: name, arguments: args, decision: "replayed", bytes });
    return { entry, result };
  }

  /** Stops the whole run, so that no `except` can step over the doubt. */
  async #guardRetry(tool: Tool, args: JsonObject): Promise<void> {
    const objection = await this.#run.plan.replay?.objection(tool, args);
    if (!objection) return;
    this.#run.stop(objection);
    throw objection;
  }

  async #confirmWrites(tool: Tool, args: JsonObject): Promise<void> {
    if (await this.#approvals.mayWrite(tool, args, this.#run.signal)) return;
    this.#run.stop(new CodemodeError("cancelled", "Stopped before its first write: the user did not agree."));
    throw this.#run.signal.reason;
  }

  async #send(tool: Tool, args: JsonObject, decision: Decision, signal: AbortSignal): Promise<Answered> {
    const run = this.#run;
    const { runtime, journal } = this.#scope;
    const enter = async (): Promise<Release> =>
      this.#scope.queueOf(tool.server).enter(tool.parallel, this.#scope, signal);
    const queuedMs = performance.now();
    let release = await enter();
    const sentMs = performance.now();
    if (run.signal.aborted || run.end || signal.aborted) {
      release();
      throw new CodemodeError("cancelled", `${fullName(tool)} was not sent: its run had stopped.`);
    }
    if (!tool.parallel && sentMs - queuedMs > NOTABLE_WAIT_MS) run.notes.add(queueNote(tool));

    const entry = journal.open(run.id, tool, args);
    const facts = { call: entry.id, tool: fullName(tool), arguments: args, decision };
    run.calls.push(entry);
    if (isWrite(entry)) this.#audit({ event: "send", ...facts });

    const ask = async (question: Question): Promise<Answer> => {
      release();
      // An upstream's question must not pass for one of our approvals.
      const { approval: _forged, ...form } = question;
      const asked = { ...form, message: `${fullName(tool)} asks: ${question.message}` };
      const answer = await run.questions.inTurn(() =>
        run.questions.ask(asked, `an answer to a question from ${fullName(tool)}`, signal),
      );
      release = await enter();
      // The call may have ended while it waited.
      if (entry.state !== "sent") release();
      return answer;
    };
    let bytes: number | undefined;
    try {
      const result = await runtime.registry.sourceOf(tool).call(tool, args, {
        signal,
        run,
        workspace: this.#workspace,
        onProgress: (progress) => run.watchers.forEach((watcher) => watcher.onProgress?.(progress)),
        ask,
      });
      bytes = journal.settle(entry, result.isError ? "failed" : "done", result);
      if (!result.isError) runtime.registry.learn(tool, result);
      return { entry, result };
    } catch (error) {
      entry.error = messageOf(error);
      if (bytes === undefined)
        journal.settle(entry, isWrite(entry) && mayHaveRun(error) ? "unknown" : "failed");
      if (signal.aborted && isWrite(entry)) {
        setTimeout(release, GIVEN_UP_HOLD_MS);
        release = () => {};
      }
      throw error;
    } finally {
      release();
      const ms = Math.round((performance.now() - sentMs) * 10) / 10;
      this.#audit({ event: "call", ...facts, state: entry.state, ms, bytes, error: entry.error });
    }
  }

  #audit(event: AuditEvent): void {
    this.#scope.runtime.audit?.record(this.#run.id, this.#scope.name, event);
  }
}

/** For the audit log, where a call was refused before its positional arguments got their names. */
function asWritten({ args, kwargs }: WrittenCall, maxNesting: number): JsonObject | undefined {
  const written = { ...Object.fromEntries(args.entries()), ...kwargs };
  return isNestedPast(written, maxNesting) ? undefined : written;
}

function denied(tool: Tool, reason: string): CodemodeError {
  const message = `${fullName(tool)} was not sent: ${reason}. Only the user can change that.`;
  return new CodemodeError("policy", message, { server: tool.server, tool: tool.name });
}

/** In doubt, yes: only a clear refusal shows that nothing happened. */
function mayHaveRun(error: unknown): boolean {
  if (!(error instanceof CodemodeError)) return true;
  const { mayHaveRun } = error.details;
  return typeof mayHaveRun === "boolean"
    ? mayHaveRun
    : !["tool", "host", "os", "validation", "policy", "config", "usage"].includes(error.code);
}

function queueNote({ server }: Tool): string {
  return (
    `Calls waited in line for ${server}, which takes calls that are not read-only one at a time. ` +
    `The user can lift that with "parallel" or "readOnly" in its config entry.`
  );
}
