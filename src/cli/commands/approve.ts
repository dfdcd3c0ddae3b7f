import { type Command, Option } from "commander";
import { CodemodeError } from "../../core/errors.ts";
import { isObject, type JsonObject, parseJson } from "../../core/json.ts";
import type { Answer } from "../../core/source.ts";
import { answerLetter, type Letter, openLetters } from "../../execution/mailbox.ts";
import { askOnTerminal } from "../ask-user.ts";
import { canPrompt, print, printJson, tell } from "../terminal.ts";

interface Flags {
  yes?: boolean;
  forRun?: boolean;
  deny?: boolean;
  answer?: string;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .description("Answer a parked run. Without an id, list the parked runs.")
    .argument("[run]", "the run's id, as in its reply")
    .option("-y, --yes", "allow once, without asking")
    .option("--for-run", "allow the tool for the rest of the run, without asking")
    .option("--answer <json>", "fill in an upstream's form, without asking")
    .addOption(new Option("--deny", "refuse, without asking").conflicts(["yes", "forRun", "answer"]))
    .option("--json", "list as JSON")
    .action((run: string | undefined, flags: Flags) =>
      run === undefined ? list(flags) : approve(run, flags),
    );
}

function list({ json }: Flags): void {
  const parked = openLetters().map(({ run, caller, subject, question }) => ({
    run,
    caller,
    subject,
    question,
  }));
  if (json) printJson(parked);
  else if (parked.length === 0) tell("No run is parked.");
  else
    print(
      parked
        .map(({ run, caller, subject }) => `${run}  needs ${subject}${caller ? `, for ${caller}` : ""}`)
        .join("\n"),
    );
}

async function approve(run: string, flags: Flags): Promise<void> {
  const letter = openLetters().find((each) => each.run === run);
  if (!letter) {
    const causes = "It may have been answered or have expired";
    throw new CodemodeError(
      "usage",
      `Run ${run} is not parked. ${causes}; \`codemode approve\` lists those that are.`,
    );
  }
  if (letter.caller) tell(`Caller: ${letter.caller}`);
  const answer = await answerTo(letter, flags);
  answerLetter(letter, answer);
  const isRefusal = answer.action !== "accept" || answer.content?.decision === "deny";
  tell(`${isRefusal ? "Refused" : "Accepted"}. Tell the model to go on with resume="${run}".`);
}

async function answerTo({ question }: Letter, { yes, forRun, deny, answer }: Flags): Promise<Answer> {
  const isGiven = yes || forRun || deny || answer !== undefined;
  if (!isGiven && canPrompt()) return askOnTerminal(question);
  tell(question.message);
  if (!isGiven)
    throw new CodemodeError("usage", "There is no terminal to ask on: pass --yes, --for-run or --deny.");
  if (deny) return { action: "decline" };
  if (answer === undefined)
    return { action: "accept", content: forRun && question.approval ? { decision: "run" } : {} };
  if (question.approval)
    throw new CodemodeError("usage", "--answer is for an upstream's form. Pass --yes, --for-run or --deny.");
  return { action: "accept", content: formFrom(answer) };
}

function formFrom(text: string): JsonObject {
  try {
    const form = parseJson(text);
    if (isObject(form)) return form;
  } catch {
    // Reported below, with the form that is wanted.
  }
  throw new CodemodeError("usage", `--answer takes a JSON object, such as '{"name": "value"}'.`);
}
