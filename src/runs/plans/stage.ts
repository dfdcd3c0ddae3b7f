// Ends one stage: the user is asked about its writes and the script's held changes to files, and then they are sent.
import { isSkipped } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { CallScope } from "../decide/call.ts";
import { asCall, asksAbout } from "./changes.ts";
import { type ChangeRow, FileSkips } from "./skips/file-skips.ts";
import { asOwnError, type Sender } from "./sender.ts";
import type { Step } from "./step.ts";

type Change = Parameters<typeof asCall>[0];

/** The writes that were collected since the last stage ended. */
interface Stage {
  calls: Step[];
  hasFiles: boolean;
  /** Rejects unless the steps were approved. */
  ask(steps: Step[]): Promise<void>;
}

export class StageEnder {
  /** Set once a stage was not sent. What the script writes to files from then on may tell of writes that never were. */
  #hasDropped = false;
  readonly #scope: CallScope;
  readonly #sender: Sender;
  readonly #fileSkips: FileSkips;

  constructor(scope: CallScope, sender: Sender) {
    this.#scope = scope;
    this.#sender = sender;
    this.#fileSkips = new FileSkips(scope.run.calls);
  }

  /** No change to a file that is held now or later in this run is kept. */
  dropFiles(): void {
    this.#hasDropped = true;
  }

  /** Gives false if the stage was cut short, which stops the run. */
  async end({ calls: collected, hasFiles, ask }: Stage, signal: AbortSignal): Promise<boolean> {
    const { run, files } = this.#scope;
    const calls = collected.filter((step) => !this.#sender.isSkipped(step));
    let stage = calls;
    try {
      if (!run.isDry && collected.some(({ row }) => row.decision?.endsRun)) {
        const message =
          "The user skipped all of the plan, so none of it was sent. Ask the user before you try again.";
        throw new CodemodeError("policy", message);
      }
      const changes = hasFiles && !this.#hasDropped ? files.ofTry.held() : [];
      const isAsked =
        calls.some((step) => step.isAsked) ||
        changes.some((change) => asksAbout(change, this.#scope) || this.#fileSkips.wasSkipped(change));
      // A dry run goes on as long as it has nothing to show.
      if (run.isDry && !isAsked) return true;
      if (signal.aborted && (isAsked || calls.length > 0 || files.isBehind || this.#hasDropped))
        throw new CodemodeError("cancelled", "Its run ended before it was sent.");

      // A file changes where the script last changed it, and at the latest before the first write that needs files.
      const first = calls.findIndex(({ call }) => files.areUsedBy(call));
      const before = first < 0 ? calls : calls.slice(0, first);
      const shown = isAsked ? changes.filter(({ isUsers }) => isUsers) : [];
      const steps = await this.#stepsFor(shown, before);
      const rows = shown.map((change, at): ChangeRow => [change, steps[at]!.row]);
      this.#fileSkips.link(rows, calls);
      const isLeft = (step: Step): boolean => !this.#sender.isSkipped(step);
      const mixed = [...before, ...steps].filter(isLeft).toSorted((a, b) => a.number - b.number);
      const after = calls.slice(before.length).filter(isLeft);
      stage = [...mixed, ...after];
      if (isAsked && stage.some((step) => step.isAsked)) await ask(stage);
      else if (run.isDry) return true;
      this.#fileSkips.spread(rows);
      const skipped = new Set(rows.filter(([, row]) => isSkipped(row)).map(([change]) => change));
      for (const change of changes) if (!skipped.has(change)) change.check();

      await this.#sender.sendAll(mixed, stage, signal);
      if (hasFiles) files.keep(changes.filter((change) => !isAsked || !change.isUsers));
      await this.#sender.sendAll(after, stage, signal);
      await this.#sender.checkLastReads(collected, signal);
      return true;
    } catch (cause) {
      const error = asOwnError(cause);
      this.#sender.leaveOut(stage, error);
      this.#hasDropped = true;
      const isUnapproved =
        error.code === "policy" && !stage.some(({ row }) => row.decision?.verdict === "approved");
      if (!signal.aborted)
        run.stop(new CodemodeError(error.code, error.message, { ...error.details, isUnapproved }));
      return false;
    } finally {
      this.#sender.endSkipped(collected);
      files.ofTry.hold();
    }
  }

  /** Each change has the number of the last of `calls` that the script made before it. */
  async #stepsFor(changes: Change[], calls: Step[]): Promise<Step[]> {
    const numbers = new Map<Change, number>();
    let passed = 0;
    for (const change of changes.toSorted((a, b) => a.since - b.since)) {
      while ((calls[passed]?.changeCount ?? Infinity) < change.since) passed++;
      numbers.set(change, calls[passed - 1]?.number ?? this.#sender.ended);
    }
    const steps: Step[] = [];
    for (const change of changes) {
      steps.push({
        number: numbers.get(change)!,
        changeCount: change.since,
        isAsked: true,
        call: asCall(change, this.#scope),
        row: await this.#scope.files.propose(change),
      });
    }
    return steps;
  }
}
