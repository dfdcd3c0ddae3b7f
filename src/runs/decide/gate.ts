// Every tool call passes this gate, whatever its source and whichever door started the script. The gate only decides:
// it checks the call, compares it with earlier tries, gives it a row in the ledger, and has the row approved. Sending
// is the dispatcher's job, and the dispatcher sends nothing but an approved row.
import { type CallRecord, type Decision, isWrite, type Refusal } from "../../core/calls.ts";
import { readOnlyAdvice, type Tool } from "../../core/source.ts";
import { type Turn, Turns } from "../../platform/queue.ts";
import { Approvals } from "../approvals/approvals.ts";
import { Dispatcher } from "../dispatch/dispatch.ts";
import type { Plan } from "../plans/plan.ts";
import type { EarlierSkips } from "../plans/skips/earlier-skips.ts";
import { skippedError, whyNoResult } from "../plans/skips/skips.ts";
import { Comparer } from "../replay/comparer.ts";
import { offerAccount } from "./account.ts";
import type { Answered, Call, CallScope, Collected, WrittenCall } from "./call.ts";
import { CallCount, notSent, permitted, prepared, toolOf } from "./checks.ts";
import { filledIn } from "./filled-in.ts";
import type { GateParts } from "./parts.ts";
import { Rows } from "./rows.ts";

const ALLOWED: Decision = { verdict: "allowed" };

/** The gate for the calls of one run. */
export class Gate {
  readonly plan: Plan | undefined;
  readonly approvals: Approvals;
  readonly #run: CallScope["run"];
  readonly #scope: CallScope;
  readonly #dispatcher: Dispatcher;
  readonly #comparer: Comparer | undefined;
  readonly #skips: EarlierSkips | undefined;
  readonly #count = new CallCount();
  readonly #turns = new Turns();
  readonly #rows: Rows;

  constructor(scope: CallScope, parts: GateParts) {
    const { run } = scope;
    this.#run = run;
    this.#scope = scope;
    this.#dispatcher = new Dispatcher(scope);
    this.#comparer = run.replay && new Comparer(scope, run.replay);
    this.#skips = parts.EarlierSkips && new parts.EarlierSkips(run);
    this.approvals = new Approvals(run);
    this.plan = parts.Plan && new parts.Plan(scope, this);
    this.#rows = new Rows(run, this.plan);
  }

  /** For a call that the gateway makes for the script, by the tool's exact name. It never gives a placeholder. */
  enter(call: Omit<WrittenCall, "exact" | "args">, signal: AbortSignal): Promise<Answered> {
    const written = { ...call, exact: true, args: [], isWatched: true };
    return this.enterOrCollect(written, signal) as Promise<Answered>;
  }

  /** The call takes its turn on arrival. From then on the turn keeps it in order, however long a check waits. */
  async enterOrCollect(written: WrittenCall, signal: AbortSignal): Promise<Answered | Collected> {
    const run = this.#run;
    const turn = this.#turns.take(written.server);
    const arrive = this.#comparer?.line.expect();
    run.servers.add(written.server);
    // What is known of the call so far, for the row of one that is refused.
    let tool: Tool | undefined, call: Call | undefined, row: CallRecord | undefined;
    try {
      this.#count.add(run.generation.settings);
      if (run.spec.opensPages) await offerAccount(written.server, run, signal);
      tool = await toolOf(written, run);
      permitted({ tool }, run);
      call = await prepared({ written, signal, tool }, this.#scope, this.plan?.placeholders);
      if (this.plan?.holdsUp(call, this.#comparer)) call = await this.#afterStage(call, arrive);
      permitted(call, run);

      if (this.#skips && isWrite(call))
        row = await this.#skips.skipAgain(written, this.#rows.proposalOf(call));
      arrive?.();
      if (row) return this.#passOver(call, row);
      const isAhead = this.plan?.isAhead(call);
      const match = call.isOpen
        ? undefined
        : this.#comparer && (await this.#comparer.compare(call, turn, isAhead));
      if (match?.replays) {
        const replayed = this.#dispatcher.replay(match.replays);
        this.plan?.onReplayed(call, replayed);
        this.#skips?.onAnswered(written, replayed);
        return replayed;
      }
      if (turn.ready) await turn.ready;
      if (this.plan?.holdsUp(call)) call = await this.#afterStage(call);
      // Another task may have ended the next stage meanwhile.
      while (!isWrite(call) && this.plan?.isAhead(call) && this.plan.holdsUp(call))
        call = await this.#afterStage(call);
      const isAsked = permitted(call, run).action === "ask";
      row = this.#propose(call, match?.replaces);

      const collected = isWrite(call) && (await this.plan?.collect(call, row, isAsked));
      if (collected) return collected.outcome;
      if (call.isOpen) throw notSent(call.tool, whyNoResult(row, run.calls));
      if (isWrite(call) || !this.plan?.isAhead(call)) return await this.#sendNow(row, call, isAsked, turn);

      const early = await this.plan.readEarly(call, row, this.#sendNow.bind(this, row, call, isAsked, turn));
      if (early) return early;
      // The script never sees that failure. The read is made again after the stage, and nobody is asked twice.
      const { decision = ALLOWED } = row;
      await this.plan.settle({ cause: "failedRead", place: written, tool });
      row = this.#propose(call);
      run.calls.move(row, { to: "approved", decision });
      return await this.#send(row, call);
    } catch (error) {
      this.refuse(row ?? this.#rows.proposeRefused(written, call ?? { tool }), error, tool);
      throw error;
    } finally {
      arrive?.();
      turn.pass();
    }
  }

  /** Sends an approved row of a plan. Its placeholders are filled in, so its schema and rules are checked again. */
  async sendPlanned(row: CallRecord, planned: Call, signal: AbortSignal): Promise<Answered> {
    const run = this.#run;
    this.plan!.onSending();
    try {
      if (planned.apply) return await this.#send(row, planned);
      const call = await filledIn(planned, signal, this.#scope, this.plan!.placeholders);
      const isAsked = permitted(call, run).action === "ask";
      run.calls.amend(row, {
        tool: call.tool,
        arguments: call.args,
        files: call.files?.digests,
        key: undefined,
        placeholders: undefined,
        unfilled: undefined,
      });

      // A write is compared with earlier tries once, as soon as its arguments are known.
      const match = planned.isOpen && (await this.#comparer?.compare(call));
      if (match && match.replays) {
        const error = `An earlier try had sent it, as #${match.replays.id}.`;
        run.calls.move(row, { to: "skipped", decision: { verdict: "held" }, error });
        return this.#dispatcher.replay(match.replays);
      }
      if (match) run.calls.amend(row, { replaces: match.replaces?.id });
      if (row.state === "proposed" && isAsked) await this.#askUser(call, row);
      else run.calls.move(row, { to: "approved", decision: ALLOWED });
      return await this.#send(row, call);
    } catch (error) {
      this.refuse(row, error, planned.tool);
      throw error;
    }
  }

  /** Sends a read that a plan makes again. */
  dispatch(row: CallRecord, call: Call): Promise<Answered> {
    return this.#dispatcher.dispatch(row, call);
  }

  refuse(row: CallRecord, error: unknown, tool?: CallRecord["tool"], verdict?: Refusal): void {
    this.#rows.refuse(row, error, tool, verdict);
  }

  /** Call it when the script has ended. */
  async close(): Promise<void> {
    if (this.plan) await this.plan.close();
    this.#skips?.close();
    await this.#dispatcher.close();
  }

  async #sendNow(row: CallRecord, call: Call, isAsked: boolean, turn: Turn): Promise<Answered> {
    if (isAsked) await this.#askUser(call, row);
    else this.#run.calls.move(row, { to: "approved", decision: ALLOWED });
    const sending = this.#send(row, call, turn);
    if (!isWrite(call)) this.plan?.lull.onRead(sending);
    return sending;
  }

  async #send(row: CallRecord, call: Call, turn?: Turn): Promise<Answered> {
    const answered = await this.#dispatcher.dispatch(row, call, turn);
    this.#skips?.onAnswered(call.written, answered);
    if (answered.isScript) this.#rows.onScriptStarted(row, call.tool);
    return answered;
  }

  /** For a write that was skipped in an earlier try. The script gets what it got then: a placeholder, or an error. */
  async #passOver(call: Call, row: CallRecord): Promise<Answered | Collected> {
    const collected = await this.plan?.collect(call, row, true);
    if (!collected) throw skippedError(row);
    return collected.outcome;
  }

  /** A read must see the writes that were collected before it. */
  async #afterStage(read: Call, arrive?: () => void): Promise<Call> {
    arrive?.();
    await this.plan?.makeWayFor(read, arrive && this.#comparer);
    return prepared(read, this.#scope, this.plan?.placeholders);
  }

  #askUser(call: Call, row: CallRecord): Promise<void> {
    const { tool, signal } = call;
    if (readOnlyAdvice(tool)) this.#run.notes.add(readOnlyAdvice(tool));
    return this.approvals.ofCall({ row, call }, signal);
  }

  #propose(call: Call, replaces?: CallRecord): CallRecord {
    const row = this.#run.calls.propose({ ...this.#rows.proposalOf(call), replaces: replaces?.id });
    this.#skips?.onProposed(call.written, row);
    return row;
  }
}
