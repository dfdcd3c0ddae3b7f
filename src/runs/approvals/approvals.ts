import { isDeepStrictEqual } from "node:util";
import { type CallRecord, type Decision, keyOf } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { Approval } from "../../core/questions.ts";
import { fullName } from "../../core/source.ts";
import { moveByAnswer } from "../../ledger/transitions.ts";
import { sha256 } from "../../platform/digest.ts";
import { type JsonObject, stringifyJson, withShortestNumbers } from "../../platform/json.ts";
import { count } from "../../platform/text.ts";
import { exceptionFor } from "../../ledger/exceptions.ts";
import type { Call } from "../decide/call.ts";
import { verdictOn } from "../decide/checks.ts";
import type { Run } from "../lifecycle/run.ts";

type Asked = { row: CallRecord; call: Call };

const EXCEPTED: Decision = { verdict: "approved" };
const UNANSWERED: Decision = { verdict: "declined" };

/** Asks the user about one run's rows. A single approval is a plan of one row, in other words. */
export class Approvals {
  /** By tool. A denial holds for the run too, or a loop that catches the error would ask again and again. */
  readonly #standing = new Map<string, Decision>();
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
    const decide = async (): Promise<Decision> => {
      if (await this.isExcepted(row.tool, row.arguments ?? {})) return EXCEPTED;
      const decision = await this.#ask("call", [asked], signal);
      if (decision.isForRun || decision.verdict === "declined") this.#standing.set(name, decision);
      return decision;
    };
    const decision =
      this.#standing.get(name) ??
      (await this.#run.questions.inTurn(async () => this.#standing.get(name) ?? decide()));
    this.#apply(decision, [row], name, "it was");
  }

  /** Resolves with the rows approved, or rejects with a "policy" error. */
  async ofPlan(stage: (Asked & { isAsked: boolean })[], signal: AbortSignal): Promise<void> {
    const rows = stage.map(({ row }) => row);
    const names = stage.filter(({ isAsked }) => isAsked).map(({ row }) => fullName(row.tool));
    // A loop that looks at each result makes a stage of each write, so the user may allow its tools for the run.
    const decide = async (): Promise<Decision> => {
      const standing = names.map((name) => this.#standing.get(name));
      if (standing[0] && standing.every((each) => each?.isForRun)) return standing[0];
      const decision = await this.#ask("plan", stage, signal);
      if (decision.isForRun) for (const name of names) this.#standing.set(name, decision);
      return decision;
    };
    const decision = await this.#run.questions.inTurn(decide);
    this.#apply(decision, rows, "the plan", `its ${count(rows.length, "write was", "writes were")}`);
  }

  async #ask(kind: Approval["kind"], about: Asked[], signal: AbortSignal): Promise<Decision> {
    const rows = about.map(({ row }) => row);
    const earlier = earlierDecision(rows, this.#run);
    if (earlier) return earlier;
    const what = kind === "call" ? fullName(rows[0]!.tool) : `a plan of ${count(rows.length, "write")}`;
    const asks = {
      kind,
      calls: rows.map(({ id }) => id),
      ...(this.#isForHost(about) && { isForHost: true }),
    };
    const answered = await this.#run.questions.ask({ subject: `approval of ${what}`, asks, rows }, signal);
    if (answered) return moveByAnswer(answered.token, answered.given).decision;
    signal.throwIfAborted();
    return UNANSWERED;
  }

  /** Whoever asks for a plan wants a person to see it, and a team's gateway leaves nothing to a caller's host. */
  #isForHost(about: Asked[]): boolean {
    const { mode, caller } = this.#run.spec;
    if (mode || caller !== undefined) return false;
    return about
      .map(({ call }) => verdictOn(call, this.#run))
      .every(({ action, isForHost }) => action === "allow" || isForHost);
  }

  #apply(decision: Decision, rows: CallRecord[], what: string, which: string): void {
    const { calls } = this.#run;
    if (decision.verdict === "approved")
      return rows.forEach((row) => calls.move(row, { to: "approved", decision }));
    const cause =
      decision === UNANSWERED
        ? `Nobody approved ${what} in time (the "approvalTimeout" setting)`
        : `The user did not approve ${what}`;
    const error = `${cause}, so ${which} not sent. Ask the user before you try again.`;
    for (const row of rows) calls.move(row, { to: "refused", decision, error });
    throw new CodemodeError("policy", error);
  }
}

/**
 * A question outlives its gateway. Its answer holds in the job's next try only for exactly the rows that were asked
 * about and not sent, in the same order and for the same targets. An approval also needs the same credential, since
 * a name with another token may be another person.
 */
function earlierDecision(rows: CallRecord[], { calls, spec, generation }: Run): Decision | undefined {
  const last = spec.retry?.last;
  const { decision } = calls.takenUp.get(rows[0]!.id) ?? {};
  if (last?.status !== "interrupted" || !decision?.question) return undefined;
  const hasNewCredential = last.credential !== undefined && last.credential !== spec.admission?.by.credential;
  if (hasNewCredential && decision.verdict === "approved") return undefined;
  const answered = calls.earlier.filter(
    (row) =>
      row.run === last.id &&
      row.decision?.question === decision.question &&
      (row.state === "approved" || row.decision?.verdict === "declined"),
  );
  // Version 1 named a server by a digest of its entry, and had one digest for all of a plan's servers and writes.
  const servers = new Set(rows.map(({ tool }) => tool.server));
  const entries = Array.from(servers, (name) => generation.targetOf(name).entry);
  const writes = rows.map((row) => [
    fullName(row.tool),
    withShortestNumbers(row.arguments),
    row.placeholders,
  ]);
  const ofVersion1 = [entries[0], sha256(stringifyJson([entries, writes]))];
  const isSame = (was: CallRecord | undefined, row: CallRecord): boolean =>
    was?.id === row.id &&
    keyOf(was) === keyOf(row) &&
    isDeepStrictEqual(was.placeholders, row.placeholders) &&
    [row.target, ...ofVersion1].includes(was.target);
  const areSame = answered.length === rows.length && rows.every((row, at) => isSame(answered[at], row));
  return areSame ? decision : undefined;
}
