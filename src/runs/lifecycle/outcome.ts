import type { Account, RunError, RunRecord, RunStatus } from "../../core/records.ts";
import { type CallRecord, isSkipped, isWrite } from "../../core/calls.ts";
import type { PlannedWrite } from "../../core/plan.ts";
import type { Question } from "../../core/source.ts";
import { outstanding } from "../replay/replay.ts";

/** The facts of a run, at its end or so far. The front doors word them. */
export interface Outcome extends Account {
  id: string;
  session: string;
  status: RunStatus;
  /** What a parked run waits for. */
  waitingFor?: string;
  question?: Question;
  /** Where a parked run's question can be answered, if a console is running. */
  page?: string;
  /** Set where the gateway has opened that question in the user's browser. */
  isInBrowser?: boolean;
  /** Whether `http.approvers` names nobody who could answer for this caller. It matters to a question for others. */
  lacksApprover?: boolean;
  /** The writes that a dry run would have asked about. */
  plan?: PlannedWrite[];
  /** Why further writes may follow those of `plan`. */
  more?: string;
  /** This run's calls, in the order in which they were sent or replayed. */
  calls: readonly CallRecord[];
  /** The writes that the user skipped, and those that need one. */
  skipped: readonly CallRecord[];
  /** Writes of the runs that this one retries, which it did not make again. */
  inherited: readonly CallRecord[];
  /** Whether a retry with this run's id would spare or guard any call, file or variable. */
  retryable: boolean;
  /** Earlier runs of the session whose replies never reached the host. */
  unseen: Outcome[];
}

/** `all` are the run's own rows, `made` the calls that it sent or replayed, and `earlier` the rows of earlier tries. */
export function callFacts(
  { id: run, attempt, previews }: Pick<RunRecord, "id" | "attempt" | "previews">,
  { all, made, earlier }: Record<"all" | "made" | "earlier", readonly CallRecord[]>,
  files: Account["files"],
): Pick<Outcome, "calls" | "skipped" | "inherited" | "retryable"> {
  const standing = outstanding([...earlier.filter(({ replayedBy }) => replayedBy !== run), ...made]).filter(
    ({ state }) => state !== "failed",
  );
  // Once the script has said that it looked into a write of unknown outcome, replies stop raising it.
  const isSettled = (call: CallRecord): boolean => call.state === "unknown" && call.acknowledged === true;
  const isInherited = (call: CallRecord): boolean => call.run !== run && call.replayedBy !== run;
  // The script went on as if such a write had been sent, so only a retry gets its variables back as they were.
  const isLeftOut = (call: CallRecord): boolean =>
    isWrite(call) && (call.state === "skipped" || call.decision?.verdict === "declined");
  return {
    calls: [...made],
    skipped: all.filter(isSkipped),
    inherited: standing.filter((call) => isInherited(call) && isWrite(call) && !isSettled(call)),
    retryable: !previews && (attempt > 1 || standing.length > 0 || files.length > 0 || all.some(isLeftOut)),
  };
}

/** For a host that has lost its access: why, and what became of the writes. It gets nothing that the run has read. */
export function onlyWrites({ id, session, calls, inherited }: Outcome, error: RunError): Outcome {
  const writesOf = (records: readonly CallRecord[]): CallRecord[] =>
    records.filter(isWrite).map((record) => ({ ...record, result: undefined }));
  return {
    id,
    session,
    status: "failed",
    error,
    calls: writesOf(calls),
    skipped: [],
    inherited: writesOf(inherited),
    printed: "",
    images: [],
    files: [],
    notes: [],
    retryable: false,
    unseen: [],
  };
}
