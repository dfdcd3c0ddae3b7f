// Makes a read of the script's again. The check is a row of the ledger that obeys the policy, like any call. The script
// did not ask for it, so it uses up neither the run's calls nor its time.
import { setTimeout as sleep } from "node:timers/promises";
import { type CallRecord, isWrite } from "../../../core/calls.ts";
import { classed, fullName, type Tool, type ToolResult } from "../../../core/source.ts";
import { messageOf } from "../../../platform/errors.ts";
import type { Json, JsonObject } from "../../../platform/json.ts";
import { clip } from "../../../platform/text.ts";
import type { Answered, Call, CallScope } from "../../decide/call.ts";
import { notSent, permitted, toolOf } from "../../decide/checks.ts";
import { bodyValue, unwrap } from "../../dispatch/unwrap.ts";

const PROBLEM_CHARS = 300;

/** What a check needs of the gate. */
export interface CheckGate {
  dispatch(row: CallRecord, call: Call): Promise<Answered>;
  refuse(row: CallRecord, error: unknown, tool: CallRecord["tool"]): void;
}

/** A read as the script made it and got it. A full journal may have dropped both from its row. */
export interface Read {
  row: CallRecord;
  tool: Tool;
  args: JsonObject;
  result: ToolResult;
}

/** What a read gives now, or a sentence on why it gives nothing. */
export type Reread = { result: ToolResult } | { result?: never; problem: string; isDenied: boolean };

export class Rereader {
  readonly #scope: CallScope;
  readonly #gate: CheckGate;
  #secondMs = -Infinity;
  #inSecond = 0;

  constructor(scope: CallScope, gate: CheckGate) {
    this.#scope = scope;
    this.#gate = gate;
  }

  /** The value that a script gets for this result. */
  dataOf(tool: Tool, result: ToolResult): Json {
    return bodyValue(unwrap(tool, result, this.#scope.run.generation.settings.maxNesting));
  }

  /** A model answers differently each time, a saved script would run again, and a download would overwrite its file. */
  canRepeat({ tool, args }: Pick<Read, "tool" | "args">): boolean {
    const { role } = this.#scope.run.generation.registry.sourceOf(tool);
    return !role && !args[tool.outputArgument ?? ""] && !tool.volatile?.includes("*");
  }

  /** It rejects only if `signal` aborts. */
  async again(read: Omit<Read, "result">, signal: AbortSignal): Promise<Reread> {
    const { run } = this.#scope;
    run.clock.stop();
    try {
      await this.#pace(signal);
      const result = await this.#send(read, signal);
      // This throws where the script's own call would have raised.
      unwrap(read.tool, result, run.generation.settings.maxNesting);
      return { result };
    } catch (error) {
      signal.throwIfAborted();
      const isDenied = (error as { code?: string }).code === "policy";
      const cause = JSON.stringify(clip(run.mask(messageOf(error)), PROBLEM_CHARS));
      return { problem: `It ${isDenied ? "may not be read again" : "fails now"}: ${cause}.`, isDenied };
    } finally {
      if (!run.end && !run.question) run.clock.start();
    }
  }

  async #send({ row: original, args }: Omit<Read, "result">, signal: AbortSignal): Promise<ToolResult> {
    const { run } = this.#scope;
    const { server, name } = original.tool;
    const written = { server, tool: name, exact: true, args: [], kwargs: args };
    const tool = classed(await toolOf(written, run), args);
    if (isWrite({ tool })) throw notSent(tool, "it no longer counts as a read");
    // The run's clock stands still, so a server that hangs needs a limit of its own.
    const patience = AbortSignal.timeout(Math.ceil(run.spec.timeoutSeconds * 1000));
    const call = { written, tool, args, signal: AbortSignal.any([signal, patience]) };
    const row = run.calls.propose({ checks: original.id, tool, target: original.target, arguments: args });
    try {
      const isAsked = permitted(call, run).action === "ask";
      if (isAsked && original.decision?.verdict !== "approved")
        throw notSent(tool, "the policy has been changed to ask the user first");
      run.calls.move(row, { to: "approved", decision: { verdict: isAsked ? "approved" : "allowed" } });
      return (await this.#gate.dispatch(row, call)).result;
    } catch (error) {
      this.#gate.refuse(row, error, tool);
      throw patience.aborted ? new Error(`${fullName(tool)} did not answer in time.`) : error;
    }
  }

  async #pace(signal: AbortSignal): Promise<void> {
    const isFull = this.#inSecond >= this.#scope.run.generation.settings.maxCallsPerSecond;
    const leftMs = this.#secondMs + 1000 - performance.now();
    if (isFull && leftMs > 0) await sleep(leftMs, undefined, { signal });
    if (isFull || leftMs <= 0) [this.#secondMs, this.#inSecond] = [performance.now(), 0];
    this.#inSecond++;
  }
}
