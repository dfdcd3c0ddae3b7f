import { CodemodeError } from "../../core/errors.ts";
import { type Json, withRoundedDecimals } from "../../platform/json.ts";
import type { Answer, Question } from "../../core/source.ts";
import type { FileChange } from "../../core/workspace.ts";
import type { PlannedWrite } from "../../core/plan.ts";
import type { Route } from "../../core/questions.ts";
import { type Asker, attend } from "../../runs/lifecycle/attend.ts";
import type { Image, RunError } from "../../core/records.ts";
import type { Outcome } from "../../runs/lifecycle/outcome.ts";
import { failure } from "../../runs/lifecycle/run-error.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { notesOf } from "../present/notes.ts";
import { replyText } from "../present/reply.ts";
import { type SkippedWrite, skippedNotes, skippedWrites } from "../present/skipped.ts";
import { readRequest } from "../mcp/tool.ts";
import { type OutputHandlers, type Stream, transcriptFor } from "./transcript.ts";

/** An answer to an approval. If it cannot be read, nothing is sent. */
export type ApprovalAnswer = {
  action: "accept" | "decline";
  content?: {
    /** "run" also allows the tools for the run. "ignore" and "skip" are for a plan that has paused. */
    decision?: "once" | "run" | "ignore" | "skip" | "deny";
    /** The numbers of a plan's writes to leave out, as a list or as text such as "2,5-7". */
    skip?: readonly number[] | string;
    /** Why they are skipped, or why it is denied. The model is told. */
    reason?: string;
  };
};

/** Answers an approval, or an upstream's own question. `closed` aborts when no answer is wanted any more. */
export type AskHandler = (
  question: Question,
  closed: AbortSignal,
) => Answer | ApprovalAnswer | Promise<Answer | ApprovalAnswer>;

/** Paths of host files, or contents by name. */
export type Uploads = string[] | Record<string, string | Uint8Array>;

export interface ExecuteOptions extends OutputHandlers {
  /** Called when the script reads standard input. Gives the next piece, and an empty one at the end. */
  readInput?: (signal: AbortSignal) => Promise<Uint8Array>;
  /** Made readable in `/mnt/files` first. */
  files?: Uploads;
  session?: string;
  /** Seconds. */
  timeout?: number;
  /** The id of a run to retry: its finished calls are answered from the journal. With no code, its own script runs. */
  resume?: string;
  /** Cancels the run. */
  signal?: AbortSignal;
  /** Without it, every question is declined. */
  ask?: AskHandler;
  /** As `plan`, and a no cancels the run. */
  askBeforeWrites?: boolean;
  /** Collects the writes, and puts them to `ask` together, as `question.approval.plan`. */
  plan?: boolean;
  /** Stops at the first writes, and gives them as the result's `plan`. It sends no write and changes no file. */
  dryRun?: boolean;
  /** Check the script, and run nothing. */
  checkOnly?: boolean;
  /** In place of the `typeCheck` setting. */
  typeCheck?: boolean;
  /** `false` spares the cost of turning the value into `output`. */
  data?: boolean;
  /** For the CLI, which writes `output` and `plan` with the script's own digits. It is not part of the public API. */
  keepsDigits?: boolean;
}

/** Why a run failed. */
export class ExecutionError extends CodemodeError {
  /** The Python exception's class, where the script raised one. */
  readonly type: string | undefined;
  /** The setting behind a limit or a timeout. */
  readonly setting: string | undefined;
  /** The message with the script's lines and our hints. */
  readonly traceback: string;

  constructor({ code, type, message, text, setting, details }: RunError) {
    super(
      code,
      type ? `${type}: ${message}` : message,
      withRoundedDecimals(details ?? (setting ? { setting } : {})),
    );
    this.type = type;
    this.setting = setting;
    this.traceback = text;
  }
}

export interface Execution {
  /** The run's id, for `resume` and `codemode log`. Absent where the script was refused outright. */
  id: string | undefined;
  /** Set where the user skipped writes, which the output may count as done. The first of `notes` then says so. */
  skipped?: SkippedWrite[];
  /** The script's value as data, or null. */
  output: Json;
  /** The value as a reader would see it. */
  outputText: string;
  stdout: string;
  stderr: string;
  /** What the run created, changed or deleted. */
  files: FileChange[];
  images: Image[];
  error: ExecutionError | undefined;
  notes: string[];
  /** Whether a retry with `resume` would spare or guard any call. */
  isRetryable: boolean;
  /** After a dry run, the writes that it would have asked about. */
  plan?: PlannedWrite[];
  /** Set where the dry run stopped before the script's end. It says which line stopped it, and why. */
  more?: string;
  /** The text that `execute_code` would give a model. */
  readonly reply: string;
}

/** Runs one script to its end. A failure of the script, or a refusal, is the result's `error`. */
export async function execute(gateway: Gateway, code: string, options: ExecuteOptions): Promise<Execution> {
  const { files, session, timeout, resume, askBeforeWrites, signal, ask, data = true } = options;
  const plan = askBeforeWrites || options.plan;
  const transcript = transcriptFor(options, gateway.log);
  try {
    if (files) await gateway.generation.workspaceOf(undefined).upload(files);
    // A program reads the value itself, so its text is cut only where output would be.
    const maxValueChars = data ? undefined : gateway.settings.maxPrintedChars;
    const request = readRequest({ code, session, timeout, resume, plan });
    const run = await gateway.executor
      .caller()
      .submit(request, { ...options, wantsData: data, maxValueChars, retriesStored: true });
    await attend(run, { ...transcript, readInput: options.readInput, signal, asker: askerOf(ask) });
    const outcome = run.report();
    await run.markTold();
    if (outcome.status === "unapproved" && askBeforeWrites)
      outcome.error &&= { ...outcome.error, code: "cancelled" };
    const execution = executionOf(outcome, transcript.end(), gateway.settings.maxOutputChars);
    if (options.keepsDigits) return execution;
    execution.output = withRoundedDecimals(execution.output);
    if (execution.plan) execution.plan = withRoundedDecimals(execution.plan);
    if (execution.skipped) execution.skipped = withRoundedDecimals(execution.skipped);
    return execution;
  } catch (error) {
    if (!(error instanceof CodemodeError)) throw error;
    return {
      id: undefined,
      output: null,
      outputText: "",
      files: [],
      images: [],
      notes: [],
      isRetryable: false,
      ...transcript.end(),
      error: new ExecutionError(failure(error)),
      reply: error.message,
    };
  }
}

/** The CLI's handlers say by which route they answer. */
export function askerOf(handler: (AskHandler & { routeOf?(question: Question): Route }) | undefined): Asker {
  const ask: Asker["ask"] = async (question, closed) => {
    try {
      // The CLI shows the arguments with their own digits. A program gets a plain copy.
      const given = handler?.routeOf ? question : structuredClone(withRoundedDecimals(question));
      return ((await handler?.(given, closed)) as Answer | undefined) ?? { action: "decline" };
    } catch {
      return { action: "cancel" };
    }
  };
  return { routeOf: handler?.routeOf ?? (() => "library"), ask };
}

function executionOf(outcome: Outcome, streams: Record<Stream, string>, maxChars: number): Execution {
  const { id, value, files, images, plan, more } = outcome;
  // Nothing went wrong in a dry run that stopped at its writes.
  const error = plan ? undefined : outcome.error;
  return {
    id,
    ...(outcome.skipped.length > 0 && { skipped: skippedWrites(outcome) }),
    output: value?.data ?? null,
    outputText: value?.text ?? "",
    ...streams,
    files,
    images,
    error: error && new ExecutionError(error),
    notes: plan ? skippedNotes(outcome) : notesOf(outcome),
    ...(plan && { plan }),
    ...(more && { more }),
    isRetryable: outcome.retryable,
    get reply() {
      return replyText(outcome, maxChars);
    },
  };
}
