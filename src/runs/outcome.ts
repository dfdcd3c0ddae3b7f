import { type Account, type CallRecord, isWrite, type RunStatus } from "../core/records.ts";
import type { Question } from "../core/source.ts";
import { outstanding } from "./calls/replay.ts";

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
  /** This run's calls, in the order in which they were sent or replayed. */
  calls: readonly CallRecord[];
  /** Writes of the runs that this one retries, which it did not make again. */
  inherited: readonly CallRecord[];
  /** Whether a retry with this run's id would spare or guard any call. */
  retryable: boolean;
  /** Earlier runs of the session whose replies never reached the host. */
  unseen: Outcome[];
}

/** What an outcome says of the calls in a journal. */
export function callFacts(
  run: string,
  journal: readonly CallRecord[],
): Pick<Outcome, "calls" | "inherited" | "retryable"> {
  const standing = outstanding(journal).filter(({ state }) => state !== "failed");
  // Once the script has said that it looked into a write of unknown outcome, replies stop raising it.
  const isSettled = (call: CallRecord): boolean => call.state === "unknown" && call.acknowledged === true;
  return {
    calls: journal.filter((call) => call.run === run),
    inherited: standing.filter((call) => call.run !== run && isWrite(call) && !isSettled(call)),
    retryable: standing.length > 0,
  };
}
