import { CodemodeError } from "../../core/errors.ts";
import { type JsonObject, stringifyJson } from "../../platform/json.ts";
import { type Answer, fullName, type Question, type Tool } from "../../core/source.ts";
import { printable } from "../../platform/text.ts";
import { exceptionFor } from "../../state/exceptions.ts";
import { callKey } from "../calls/journal.ts";
import type { Questions } from "./questions.ts";

/** The answers to an approval, as the `decision` field of its form. */
const CHOICES = { once: "Allow once", run: "Allow this tool for the run", deny: "Deny" } as const;

/** What the user has allowed and denied in one run. */
export class Approvals {
  /** A denial holds for the run too, or a loop that catches the error would ask again and again. */
  readonly #standing = new Map<string, "run" | "deny">();
  readonly #questions: Questions;
  readonly #targetOf: (server: string) => string;
  readonly #caller: string | undefined;
  #mayWrite: Promise<boolean> | undefined;

  /** `targetOf` gives a digest of where a server's calls go. */
  constructor(questions: Questions, targetOf: (server: string) => string, caller: string | undefined) {
    this.#caller = caller;
    this.#targetOf = targetOf;
    this.#questions = questions;
  }

  /** Whether the user has approved such a call for good. */
  isExcepted(tool: Tool, args: JsonObject): boolean {
    const call = { tool: fullName(tool), caller: this.#caller, arguments: args };
    return exceptionFor(call, () => this.#targetOf(tool.server)) !== undefined;
  }

  /** Resolves if the user allows this call, and rejects with a "policy" error if not. */
  async require(tool: Tool, args: JsonObject, signal: AbortSignal): Promise<void> {
    const name = fullName(tool);
    const choice =
      this.#standing.get(name) ??
      (await this.#questions.inTurn(async () => this.#standing.get(name) ?? this.#ask(tool, args, signal)));
    if (choice !== "deny") return;
    signal.throwIfAborted();
    const cause = this.#questions.isUnattended
      ? `Nobody approved ${name} in time (the "approvalTimeout" setting)`
      : `The user did not approve ${name}`;
    throw new CodemodeError("policy", `${cause}, so it was not sent. Ask the user before you try it again.`);
  }

  /** Whether the run may write at all. Only its first write asks. */
  mayWrite(tool: Tool, args: JsonObject, signal: AbortSignal): Promise<boolean> {
    this.#mayWrite ??= this.#questions.inTurn(async () => {
      const name = fullName(tool);
      const message = printable(
        `The first write is ${name} with:\n${stringifyJson(args, 2)}\nLet the script write?`,
      );
      const question = { message, approval: { tool: name, arguments: args } };
      return (await this.#questions.ask(question, "leave to write", signal)).action === "accept";
    });
    return this.#mayWrite;
  }

  async #ask(tool: Tool, args: JsonObject, signal: AbortSignal): Promise<keyof typeof CHOICES> {
    const name = fullName(tool);
    const key = `${this.#targetOf(tool.server)} ${callKey(tool, args)}`;
    if (this.isExcepted(tool, args)) return "once";
    const answer = await this.#questions.ask(approvalOf(name, args), `approval of ${name}`, signal, key);
    const choice = choiceOf(answer);
    if (choice !== "once" && !signal.aborted) this.#standing.set(name, choice);
    return choice;
  }
}

/** Some hosts show a form as just "accept" and "decline". An answer that the form does not offer is a denial. */
export function choiceOf({ action, content }: Answer): keyof typeof CHOICES {
  const decision = action === "accept" ? (content?.decision ?? "once") : "deny";
  return decision === "once" || decision === "run" ? decision : "deny";
}

function approvalOf(name: string, args: JsonObject): Question {
  const decision = {
    type: "string",
    title: "Decision",
    enum: Object.keys(CHOICES),
    enumNames: Object.values(CHOICES),
    default: "once",
  };
  return {
    approval: { tool: name, arguments: args },
    message: printable(`A script wants to call ${name} with:\n${stringifyJson(args, 2)}`),
    requestedSchema: { type: "object", properties: { decision }, required: ["decision"] },
  };
}
