import { type Command, Option } from "commander";
import { isDeepStrictEqual } from "node:util";
import { CodemodeError, usageError } from "../../../core/errors.ts";
import { planOf } from "../../../core/plan.ts";
import { isObject, objectOf } from "../../../platform/json.ts";
import { spelledOut } from "../../../platform/unseen.ts";
import type { Answer, Question } from "../../../core/source.ts";
import { isRefusal, offerOf, rulingOf } from "../../../core/answers.ts";
import type { Exception } from "../../../core/questions.ts";
import { waitingIn, withMailbox } from "../../../runs/approvals/answer.ts";
import type { Asked } from "../../../runs/approvals/wording.ts";
import { deliver } from "../../../runs/approvals/delivery.ts";
import { exceptionId } from "../../../ledger/exceptions.ts";
import { sha256 } from "../../../platform/digest.ts";
import { fateIn, type Wanted } from "../../present/ending.ts";
import { approvalAnswer, type ApprovalFlags } from "../approval-flags.ts";
import { skipText } from "../ask-approval.ts";
import { addPlaceFlags, type CommonFlags } from "../config-flags.ts";
import { Stores } from "../stores.ts";
import { canPrompt, print, printJson, tell } from "../terminal.ts";

interface Flags extends CommonFlags, ApprovalFlags {
  any?: string[];
  answer?: string;
}

export function define(command: Command): void {
  addPlaceFlags(command)
    .description("Answer a parked run. Without an id, list the parked runs.")
    .argument("[run]", "the run's id, as in its reply")
    .option("-y, --yes", "allow once, without asking")
    .option("--for-run", "allow the tool for the rest of the run, without asking")
    .option("--always", "allow this call now, and the same call to the same server from now on")
    .option("--any <argument...>", "with --always: arguments that may have any value")
    .option("--answer <json>", "fill in an upstream's form, without asking")
    .addOption(
      new Option(
        "--skip [numbers]",
        "leave out these writes of a plan, such as 2,5-7; alone, those that a paused plan shows",
      ).conflicts(["always", "answer"]),
    )
    .addOption(
      new Option(
        "--ignore",
        "send a paused plan, and ignore the changed fields for the rest of the run",
      ).conflicts("answer"),
    )
    .addOption(
      new Option("--deny", "refuse, without asking").conflicts([
        "yes",
        "forRun",
        "always",
        "answer",
        "skip",
        "ignore",
      ]),
    )
    .option("--reason <text>", "with --deny or --skip: why, for the model")
    .option("--json", "print the list, or the run's question, as JSON")
    .action(async (run: string | undefined, flags: Flags) => {
      if (run === undefined && flags.skip !== undefined)
        throw usageError("--skip needs a run, as in: codemode approve ID --yes --skip 2,5-7");
      await using stores = await Stores.open(flags);
      const waiting = withMailbox((await stores.find(waitingIn)).map(({ item }) => item));
      await (run === undefined ? list(waiting, flags) : approve(run, waiting, stores, flags));
    });
}

function shown({ run, caller, subject, question }: Asked): Partial<Asked> {
  return { run, caller, subject, question };
}

async function list(waiting: Asked[], { json }: Flags): Promise<void> {
  await Promise.all(waiting.map((asked) => asked.box.markShown(asked)));
  const parked = waiting.map(shown);
  const lines = parked.map(
    ({ run, caller, subject }) => `${run}  needs ${subject}${caller ? `, for ${caller}` : ""}`,
  );
  if (json) printJson(parked);
  else if (parked.length === 0) tell("No run is parked.");
  else print(lines.join("\n"));
}

async function approve(run: string, waiting: Asked[], stores: Stores, flags: Flags): Promise<void> {
  const parked = waiting.find((asked) => asked.run === run || asked.job === run);
  if (!parked) {
    const fate = await fateText(stores, { run });
    const otherwise = "It may have been answered or have expired; `codemode approve` lists those that are.";
    throw usageError(
      `Run ${run} is not parked. ${fate ? `Its last question has ended. ${fate}` : otherwise}`,
    );
  }
  await parked.box.markShown(parked);
  if (flags.json && !isAnswered(flags)) return printJson(shown(parked));
  if (parked.caller) tell(`Caller: ${parked.caller}`);
  const exception = flags.always || flags.any ? exceptionOf(parked, flags) : undefined;
  const given = await answerTo(parked, flags);
  // A skip lasts for the whole job, and its numbers may be meant for an earlier question.
  const isHarmless = isRefusal(parked.question, given) && flags.skip === undefined;
  if (!parked.isShown && isAnswered(flags) && !isHarmless) {
    const why = `Run ${run} has gone on to the question above, which nobody had been shown, so nothing was approved.`;
    throw new CodemodeError("resume", `${why} To approve it, run this command again.`);
  }
  if (!(await deliver(parked, given, { route: "approve", exception }))) {
    const fate = await fateText(stores, { run, question: sha256(parked.token) });
    throw new CodemodeError(
      "resume",
      `Run ${run} is no longer waiting for this answer, so it was not used. ${fate}`.trim(),
    );
  }
  if (exception)
    tell(
      `Such calls need no approval from now on. To undo that: codemode policy --remove ${exceptionId(exception)}`,
    );
  tell(`${endText(parked.question, given)} Tell the model to go on with resume="${run}".`);
}

/** It is empty where no store knows what became of the question. */
async function fateText(stores: Stores, wanted: Wanted): Promise<string> {
  const [found] = await stores.find((store) => fateIn(store, wanted));
  const { text = "", at } = found?.item ?? {};
  // Swedish writes a time as ISO 8601 does.
  return at === undefined ? text : `${text} That was at ${new Date(at).toLocaleString("sv")}.`;
}

function endText(question: Question, given: Answer): string {
  const offer = offerOf(question);
  const ruling = question.approval ? rulingOf(offer, given) : undefined;
  const end = isRefusal(question, given) ? "Refused." : "Accepted.";
  if (!ruling?.skipped.size) return end;
  const goesOn = ruling.choice === "skip" && offer.isPaused;
  return `${skipText(offer, ruling)}\n${goesOn ? "The rest of the plan goes on." : end}`;
}

function exceptionOf({ question, target, caller }: Asked, { always, any = [] }: Flags): Exception {
  if (!always) throw usageError("--any goes with --always.");
  const [call, ...others] = planOf(question) ?? [objectOf(question.approval)];
  const fixedPart = (each: typeof call): unknown => [
    each?.tool,
    Object.entries(objectOf(each?.arguments)).filter(([name]) => !any.includes(name)),
  ];
  const isOneCall = others.every((other) => isDeepStrictEqual(fixedPart(other), fixedPart(call)));
  if (typeof call?.tool !== "string" || !isObject(call.arguments) || !target || !isOneCall) {
    const problem = "--always is for calls of one tool that differ only in the arguments that --any names.";
    throw usageError(`${problem} Pass --yes, or add an "allow" rule to the policy.`);
  }
  return { tool: call.tool, target, caller, arguments: call.arguments, any };
}

function isAnswered({ yes, forRun, always, deny, ignore, skip, answer: form }: Flags): boolean {
  return (yes ?? forRun ?? always ?? deny ?? ignore ?? skip ?? form) !== undefined;
}

async function answerTo({ question }: Asked, flags: Flags): Promise<Answer> {
  const { deny, skip, reason, ignore, answer: form } = flags;
  if (question.approval && form !== undefined)
    throw usageError("--answer is for an upstream's form. Pass --yes, --for-run or --deny.");
  if (question.approval) return approvalAnswer(question, flags);
  if ((skip ?? reason ?? ignore) !== undefined)
    throw usageError(
      "This is a server's own question, so --skip, --ignore and --reason do not apply. Pass --answer or --deny.",
    );
  const isGiven = isAnswered(flags);
  const { askForm, formAnswer } = await import("../ask-form.ts");
  if (!isGiven && canPrompt()) return askForm(question);
  tell(spelledOut(question.message));
  if (!isGiven) throw usageError("There is no terminal to ask on: pass --answer, --yes or --deny.");
  return deny ? { action: "decline" } : formAnswer(question, form);
}
