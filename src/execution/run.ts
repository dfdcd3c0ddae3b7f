import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { CodemodeError } from "../core/errors.ts";
import type { LogLevel } from "../core/log.ts";
import type { Settings } from "../core/settings.ts";
import type { Answer, Progress, Question } from "../core/source.ts";
import type { FileChange } from "../core/workspace.ts";
import { Clock } from "./clock.ts";
import { isFinished, isWrite, type JournalEntry } from "./journal.ts";
import type { Outcome, RunError } from "./outcome.ts";
import { Output } from "./output.ts";
import { type Mailbox, Questions } from "./questions.ts";
import type { Replay } from "./replay.ts";

/** A front door that is waiting for a run. */
export interface Watcher {
  /** Aborts when nobody is waiting any more. */
  signal?: AbortSignal;
  /** How long to wait before answering with the output so far. */
  patienceMs?: number;
  /** Puts a question to the user. Without it, a question ends the wait. */
  ask?: ((question: Question, closed: AbortSignal) => Promise<Answer>) | undefined;
  onOutput?(text: string, stream: "stdout" | "stderr"): void;
  onLog?(level: LogLevel, message: string): void;
  onProgress?(progress: Progress): void;
  /** The run's state has changed: it ended, or was parked or released. */
  onChange?(): void;
}

export interface RunPlan {
  code: string;
  session: string;
  timeoutSeconds: number;
  maxValueChars: number;
  wantsData: boolean;
  checkOnly: boolean;
  typeCheck: boolean;
  /** Asks before the first write, whatever the policy allows. */
  askBeforeWrites: boolean;
  replay: Replay | undefined;
}

/** One script, from the moment it is accepted until its outcome is forgotten. */
export class Run {
  readonly id = newRunId();
  readonly acceptedMs = performance.now();
  readonly plan: RunPlan;
  readonly clock: Clock;
  readonly questions: Questions;
  readonly output = new Output();
  readonly watchers = new Set<Watcher>();
  readonly calls: JournalEntry[] = [];
  readonly notes = new Set<string>();
  files: FileChange[] = [];
  hasOtherEffects = false;
  /** Set once a reply has gone out while it was still going. */
  isInBackground = false;
  /** Set once a reply has told how it ended. */
  isReported = false;
  /** Set while a host has left with a question, and is to come back with the answer. */
  isHostAway = false;
  /** Earlier runs of the session whose end no reply has told, oldest first. */
  unseen: Run[] = [];
  retriedBy: Run | undefined;
  end: { value?: Outcome["value"]; error?: RunError | undefined } | undefined;
  readonly #stopping = new AbortController();

  constructor(plan: RunPlan, settings: Settings, mailbox: Mailbox) {
    this.plan = plan;
    this.clock = new Clock(plan.timeoutSeconds * 1000, () => this.stop(timedOut(plan, settings)));
    this.questions = new Questions(settings.approvalTimeout * 1000, () => {
      const { open } = this.questions;
      if (open) {
        this.clock.stop();
        mailbox.post(this.id, open);
      } else if (!this.end) this.clock.start();
      this.changed();
    });
    setMaxListeners(0, this.signal);
  }

  /** Aborts, with a `CodemodeError`, when the run is told to stop. The first reason wins. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Whether others should be told "busy" rather than wait for it. */
  get holdsSession(): boolean {
    return !this.end && (this.isInBackground || this.questions.open !== undefined);
  }

  /** What a retry of this run starts from. */
  get record(): JournalEntry[] {
    return [...(this.plan.replay?.unmatched ?? []), ...this.calls];
  }

  stop(reason: CodemodeError): void {
    if (!this.end) this.#stopping.abort(reason);
  }

  finish(end: NonNullable<Run["end"]>): void {
    this.end = end;
    this.clock.stop();
    this.questions.open?.answer({ action: "cancel" });
    this.changed();
  }

  changed(): void {
    for (const watcher of this.watchers) watcher.onChange?.();
  }

  /** The facts for a reply. Output, files and notes are each given once. */
  report(): Outcome {
    const { end, questions, files } = this;
    const { printed, images, notes } = this.output.take();
    const inherited =
      this.plan.replay?.unmatched.filter((entry) => isWrite(entry) && !isSettledDoubt(entry)) ?? [];
    const outcome: Outcome = {
      id: this.id,
      session: this.plan.session,
      status: end ? (end.error ? "failed" : "done") : questions.open ? "parked" : "running",
      printed,
      ...end,
      waitingFor: questions.open?.subject,
      images,
      files,
      calls: this.calls,
      inherited,
      retryable: this.record.some((entry) => isFinished(entry) || entry.state === "unknown"),
      hasOtherEffects: this.hasOtherEffects,
      unseen: this.unseen.filter((run) => !run.isReported).map((run) => run.report()),
      notes: [...this.notes, ...notes],
    };
    this.files = [];
    this.notes.clear();
    this.unseen = [];
    if (questions.open) questions.open.announced = true;
    if (end) {
      this.isReported = true;
      this.output.clear();
    } else {
      this.isInBackground = true;
      this.changed();
    }
    return outcome;
  }
}

/** Ids are cut from a larger block, since asking the system for randomness costs more than an empty run. */
let idPool = "";
function newRunId(): string {
  if (idPool === "") idPool = randomBytes(5 * 256).toString("hex");
  const id = idPool.slice(0, 10);
  idPool = idPool.slice(10);
  return `r${id}`;
}

function timedOut({ timeoutSeconds }: RunPlan, { maxTimeout }: Settings): CodemodeError {
  const [setting, advice] =
    timeoutSeconds < maxTimeout
      ? ["timeout", `Pass a larger "timeout" (up to ${maxTimeout}), or do less in one run.`]
      : ["maxTimeout", `That is the "maxTimeout" setting: do less in one run.`];
  return new CodemodeError("timeout", `Timed out after ${timeoutSeconds} s. ${advice}`, { setting });
}

/** The script has said that it looked into this write, so replies stop raising it. */
function isSettledDoubt(entry: JournalEntry): boolean {
  return entry.state === "unknown" && entry.acknowledged === true;
}
