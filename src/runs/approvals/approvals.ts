import type { Ruling } from "../../core/answers.ts";
import type { CallRecord, Decision } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { Approval } from "../../core/questions.ts";
import { fullName } from "../../core/source.ts";
import { type Moves, movesByAnswer } from "../../ledger/transitions.ts";
import type { JsonObject } from "../../platform/json.ts";
import { count } from "../../platform/text.ts";
import { exceptionFor } from "../../ledger/exceptions.ts";
import type { Call } from "../decide/call.ts";
import { verdictOn } from "../decide/checks.ts";
import { reasonText } from "../plans/skips/skips.ts";
import type { Run } from "../lifecycle/run.ts";

type Asked = { row: CallRecord; call: Call };

/** What was decided about the rows of a question. */
interface Verdict {
  /** It holds for each row that is not in `skips`. */
  all: Decision;
  /** By the row's id. */
  skips?: Map<number, Decision>;
  /** Why the answer could not be read. */
  problem?: string;
}

const EXCEPTED: Decision = { verdict: "approved" };
const UNANSWERED: Decision = { verdict: "declined" };

/** Asks the user about one run's rows. A single approval is a plan of one row, in other words. */
export class Approvals {
  /** By tool. A denial holds for the run too, or a loop that catches the error would ask again and again. */
  readonly #standing = new Map<string, Verdict>();
  readonly #run: Run;

  constructor(run: Run) {
    this.#run = run;
  }

  /** Whether the user has approved such a call for good. */
  async isExcepted(tool: CallRecord["tool"], args: JsonObject): Promise<boolean> {
    const { spec, generation, runtime } = this.#run;
    const call = { tool: fullName(tool), caller: spec.caller, arguments: args };
    // While the store cannot be read, the user is asked.
    const finding = exceptionFor(runtime.store.lastingVault, call, generation.targetOf(tool.server));
    return (await finding.catch(() => undefined)) !== undefined;
  }

  /** Resolves with the row approved, or rejects with a "policy" error. */
  async ofCall(asked: Asked, signal: AbortSignal): Promise<void> {
    const { row } = asked;
    const name = fullName(row.tool);
    const decide = async (): Promise<Verdict> => {
      if (await this.isExcepted(row.tool, row.arguments ?? {})) return { all: EXCEPTED };
      const { addFacts } = await import("../plans/facts.ts");
      addFacts(this.#run, [asked]);
      const verdict = await this.#ask("call", [asked], signal);
      if (verdict.all.isForRun || verdict.all.verdict === "declined") this.#standing.set(name, verdict);
      return verdict;
    };
    const verdict =
      this.#standing.get(name) ??
      (await this.#run.questions.inTurn(async () => this.#standing.get(name) ?? decide()));
    this.#apply(verdict, [row], name, "it was");
  }

  /** Resolves with each row approved or skipped, and at least one approved. Else it rejects with a "policy" error. */
  async ofPlan(stage: (Asked & { isAsked: boolean })[], signal: AbortSignal, more?: string): Promise<void> {
    const rows = stage.map(({ row }) => row);
    const asked = stage.filter(({ isAsked }) => isAsked).map(({ row }) => row);
    // A loop that looks at each result makes a stage of each write, so the user may allow its tools for the run.
    const decide = async (): Promise<Verdict> => {
      const standing = asked.map(({ tool }) => this.#standing.get(fullName(tool)));
      if (standing[0] && standing.every((each) => each?.all.isForRun)) return standing[0];
      const verdict = await this.#ask("plan", stage, signal, more);
      // A tool whose every write was skipped has not been allowed.
      const allowed = verdict.all.isForRun ? asked.filter(({ id }) => !verdict.skips?.has(id)) : [];
      for (const { tool } of allowed) this.#standing.set(fullName(tool), { all: verdict.all });
      return verdict;
    };
    const verdict = await this.#run.questions.inTurn(decide);
    this.#apply(verdict, rows, "the plan", `its ${count(rows.length, "write was", "writes were")}`);
  }

  async #ask(kind: Approval["kind"], about: Asked[], signal: AbortSignal, more?: string): Promise<Verdict> {
    const { earlierDecision } = await import("./earlier-decision.ts");
    const rows = about.map(({ row }) => row);
    rows.forEach((row, place) => this.#run.calls.amend(row, { place }));
    const earlier = earlierDecision(rows, this.#run);
    if (earlier) return { all: earlier };
    const what = kind === "call" ? fullName(rows[0]!.tool) : `a plan of ${count(rows.length, "write")}`;
    const asks = {
      kind,
      calls: rows.map(({ id }) => id),
      ...(more && { more }),
      ...(this.#isForHost(about) && { isForHost: true }),
    };
    const answered = await this.#run.questions.ask({ subject: `approval of ${what}`, asks, rows }, signal);
    if (answered) {
      const moves = movesByAnswer(answered, asks, rows);
      this.#noteReason(moves.ruling, kind, what);
      return verdictOf(moves, rows);
    }
    signal.throwIfAborted();
    return { all: UNANSWERED };
  }

  /** A skip's reason opens the reply, and a denied plan's is in its error. A script may swallow a single call's error. */
  #noteReason({ choice, skipped, reason }: Ruling, kind: Approval["kind"], what: string): void {
    if (reason === undefined || skipped.size > 0 || (choice === "deny" && kind === "plan")) return;
    const verb = choice === "deny" ? "denied" : "approved";
    this.#run.notes.add(`The user ${verb} ${what}.${reasonText({ reason })}`);
  }

  /** Whoever asks for a plan wants a person to see it, and a team's gateway leaves nothing to a caller's host. */
  #isForHost(about: Asked[]): boolean {
    const { mode, caller } = this.#run.spec;
    if (mode || caller !== undefined) return false;
    return about
      .map(({ call }) => verdictOn(call, this.#run))
      .every(({ action, isForHost }) => action === "allow" || isForHost);
  }

  #apply({ all: decision, skips, problem }: Verdict, rows: CallRecord[], what: string, which: string): void {
    const { calls } = this.#run;
    for (const row of rows) {
      const skip = skips?.get(row.id);
      if (skip) calls.move(row, { to: "skipped", decision: skip });
      else if (decision.verdict === "approved") calls.move(row, { to: "approved", decision });
    }
    if (decision.verdict === "approved") return;
    const details = problem ? ` ${problem}` : reasonText(decision);
    const error = `${causeOf(decision, what, problem)}, so ${which} not sent.${details} Ask the user before you try again.`;
    for (const row of rows) calls.move(row, { to: "refused", decision, error });
    throw new CodemodeError("policy", error);
  }
}

function verdictOf({ ruling, moves }: Moves, rows: CallRecord[]): Verdict {
  const skips = moves.flatMap(({ to, decision }, at) =>
    to === "skipped" ? [[rows[at]!.id, decision] as const] : [],
  );
  const { decision } = moves.find(({ to }) => to !== "skipped") ?? moves[0]!;
  return { all: decision, skips: new Map(skips), problem: ruling.problem };
}

function causeOf(decision: Decision, what: string, problem: string | undefined): string {
  if (decision === UNANSWERED) return `Nobody approved ${what} in time (the "approvalTimeout" setting)`;
  if (problem) return `The answer about ${what} could not be read`;
  return decision.verdict === "skipped"
    ? `The user skipped all of ${what}`
    : `The user did not approve ${what}`;
}
