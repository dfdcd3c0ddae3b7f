// MCP gives a request no lasting id, so codemode cannot tell a request that is sent again from a new one with the
// same script. Where the first has written and no reply told of it, codemode does not guess: it runs nothing, and asks.
import { type CallRecord, callsText, isWrite, wasSent } from "../../core/calls.ts";
import type { CodemodeError } from "../../core/errors.ts";
import { hasEnded, type Job } from "../../core/records.ts";
import { requestDigest, UNKNOWN_PLACE } from "../../ledger/keys.ts";
import { count } from "../../platform/text.ts";
import type { Run } from "../lifecycle/run.ts";
import { objection } from "./objections.ts";
import { outstanding } from "./replay.ts";

/** Throws if `run` may repeat an earlier one. `going` are the caller's runs in this gateway. */
export async function refuseRepeat(run: Run, going: Iterable<Run>): Promise<void> {
  const { request, caller, retry, code } = run.spec;
  if (!request || retry) return;
  const { store } = run.runtime;
  const ids = await store
    .untold(caller, request, requestDigest(UNKNOWN_PLACE, code))
    .catch((error: unknown) => {
      run.keeper.barWrites(error);
      return [];
    });
  // A host that still waits for the first request's reply has sent the second on purpose.
  const awaited = [...going].filter(({ host, signal }) => host === "waiting" && !signal.aborted);
  const id = ids.find((each) => !awaited.some((other) => other.id === each));
  const job = id && (await store.jobs.take(caller, id));
  if (!job || !(job.last.changedFile || writesOf(job).some(({ state }) => state !== "failed"))) return;
  run.mayRepeat = job.last.job;
  throw mayBeRepeat(job);
}

function writesOf({ calls }: Job): CallRecord[] {
  return [...outstanding(calls).filter(isWrite), ...calls.filter((row) => row.isFileChange && wasSent(row))];
}

function mayBeRepeat(job: Job): CodemodeError {
  const { last } = job;
  const writes = writesOf(job);
  const done = writes.filter(({ state }) => state === "done");
  const unknown = writes.filter(({ state }) => state === "unknown" || state === "sent");
  const resume = `resume="${last.id}"`;
  const wayOn = !hasEnded(last)
    ? `That run is still going. To wait for it, send just ${resume}.`
    : last.status === "done"
      ? `That run succeeded. To get its result, send just ${resume}.`
      : `To go on without repeating those writes, send this script with ${resume}.`;
  return objection([
    `Nothing was run. This same script was sent before, as run ${last.id}, and no reply has told of its writes.`,
    done.length > 0 && `${count(done.length, "write")} finished: ${callsText(done)}`,
    unknown.length > 0 && `${count(unknown.length, "write")} with an unknown outcome: ${callsText(unknown)}`,
    !!last.changedFile && `It changed ${last.changedFile}.`,
    wayOn,
    "To really repeat the writes, send this script again without resume.",
  ]);
}
