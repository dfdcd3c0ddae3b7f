// The notes that stand beside a run's own output: how it ended, what it sent, and what to do next.
import { grouped } from "../../platform/maps.ts";
import { clip, count, formatNumber, middleCut } from "../../platform/text.ts";
import { spelledOut } from "../../platform/unseen.ts";
import { fullName } from "../../core/source.ts";
import type { FileChange } from "../../core/workspace.ts";
import { type CallRecord, callsText, isWrite } from "../../core/calls.ts";
import { hasEnded } from "../../core/records.ts";
import { isForOthers } from "../../core/questions.ts";
import type { Outcome } from "../../runs/lifecycle/outcome.ts";
import { skippedNotes } from "./skipped.ts";

const SHOWN_FILES = 20;

/** What there is to say of a run beside its own output. */
export function notesOf(outcome: Outcome): string[] {
  return [
    ...skippedNotes(outcome),
    ...outcome.unseen.map(unseenNote),
    ...outcome.notes,
    ...filesNotes(outcome.files),
    ...replayNotes(outcome),
    ...statusNotes(outcome),
  ].map(spelledOut);
}

function statusNotes(outcome: Outcome): string[] {
  const resume = `resume="${outcome.id}"`;
  switch (outcome.status) {
    case "done":
      return unknownNotes(outcome.calls);
    case "failed":
    case "unapproved":
    case "interrupted":
      return failureNotes(outcome);
    case "running":
      return [
        `Still running, ${count(outcome.calls.length, "call")} so far. ` +
          `Wait for more with just ${resume}; add cancel=true to stop it.`,
      ];
    case "parked":
      if (outcome.isInBrowser) return [browserNote(outcome)];
      return [
        `Parked: it needs ${outcome.waitingFor}. ${howToAnswer(outcome)} ` +
          `Then go on with just ${resume}; add cancel=true to stop it.`,
      ];
  }
}

/** A script that shows nothing would leave the model to guess how the user answered, and perhaps to write again. */
export function approvedNotes({ status, calls, printed, value }: Outcome): string[] {
  if (status !== "done" || printed || value) return [];
  const sent = calls.filter(
    (call) => isWrite(call) && call.state === "done" && call.decision?.verdict === "approved",
  );
  return sent.length > 0
    ? [`${count(sent.length, "write was", "writes were")} approved and sent: ${tally(sent)}`]
    : [];
}

function browserNote({ id, waitingFor }: Outcome): string {
  return (
    `Parked: it needs ${waitingFor}. The page for that is open in the user's browser; only they may answer. ` +
    `Wait for their answer with just resume="${id}"; add cancel=true to stop it. ` +
    `If they have no such page, they can run \`codemode approve ${id}\` in a terminal.`
  );
}

function howToAnswer({ id, page, question, lacksApprover }: Outcome): string {
  const command = `run \`codemode approve ${id}\` in a terminal`;
  if (!question || !isForOthers(question))
    return `Tell the user to ${page ? `open ${page} or ` : ""}${command}; only they may.`;
  if (lacksApprover) {
    return (
      "It needs a second person, and this gateway has no other approver. Tell the user to ask the " +
      `gateway's operator to add one, or to ${command} on the gateway's machine.`
    );
  }
  return `Only an approver may give it. Tell the user to ${page ? `send ${page} to one` : `ask one to ${command}`}.`;
}

function failureNotes({ calls, inherited }: Outcome): string[] {
  const all = [...inherited, ...calls];
  const finished = all.filter(({ state }) => state === "done");
  const writes = finished.filter(isWrite);
  const reads = finished.filter((record) => !isWrite(record));
  return [
    writes.length > 0 && `${count(writes.length, "write")} finished: ${callsText(writes)}`,
    reads.length > 0 && `${count(reads.length, "read")} finished: ${tally(reads)}`,
    ...unknownNotes(all),
  ].filter((note) => note !== false);
}

export function retryNotes({ id, status, retryable, calls, inherited }: Outcome): string[] {
  if (status !== "interrupted" && (!hasEnded({ status }) || status === "done" || !retryable)) return [];
  const step = status === "interrupted" ? "To go on, send just" : "To retry, send the fixed script with";
  const how = `${step} resume="${id}": finished calls are replayed, not sent again.`;
  // One line covers all of a tool's writes up to the one that it names.
  const unknown = [...inherited, ...calls].filter(({ state }) => state === "unknown");
  const lastOfEach = new Map(
    unknown.map((call) => [fullName(call.tool), `codemode.acknowledge(${call.id})`]),
  );
  if (unknown.length === 0) return [how];
  return [
    `${how} A write of unknown outcome stops a retry. Check it with a read, in a run without resume, and leave it out ` +
      `of the script if it did happen. Then start the script with ${[...lastOfEach.values()].join("; ")}`,
  ];
}

function unknownNotes(calls: readonly CallRecord[]): string[] {
  const unknown = calls.filter((record) => record.state === "unknown");
  if (unknown.length === 0) return [];
  const how = unknown.some(({ result, isFlagged }) => result || isFlagged)
    ? "which may have taken effect"
    : "sent but not answered";
  return [`${count(unknown.length, "write")} with an unknown outcome, ${how}: ${callsText(unknown)}`];
}

function replayNotes({ id, status, calls, inherited }: Outcome): string[] {
  if (!hasEnded({ status })) return [];
  const replayed = calls.filter(({ replayedBy }) => replayedBy === id);
  const stale = replayed.some((record) => !isWrite(record)) ? " The reads may be stale." : "";
  const notes =
    replayed.length > 0 ? [`Replayed from the journal, not sent: ${tally(replayed)}.${stale}`] : [];
  if (status === "done" && inherited.length > 0) {
    notes.push(`Sent by an earlier try, and not made by this script: ${callsText(inherited)}`);
  }
  return notes;
}

function unseenNote(run: Outcome): string {
  const printed = run.printed && `It had printed:\n${middleCut(run.printed.trimEnd(), 500)}`;
  const facts = [
    ...skippedNotes(run),
    ...run.notes,
    ...filesNotes(run.files),
    ...failureNotes(run),
    ...retryNotes(run),
    printed,
  ];
  const end = run.error ? `failed: ${clip(run.error.message, 200)}` : "succeeded.";
  const stopper = run.error?.details?.by;
  const cancelled = typeof stopper === "string" ? `stopped by ${stopper}` : "cancelled";
  const how =
    run.error?.code === "cancelled"
      ? `A previous run was ${cancelled}.`
      : `With no reply to tell of it, a previous run ${end}`;
  return [how, ...facts].filter(Boolean).join("\n");
}

function filesNotes(files: readonly FileChange[]): string[] {
  if (files.length === 0) return [];
  const lines = files.slice(0, SHOWN_FILES).map(({ path, hostPath, kind, pending, bytes }) => {
    const place = kind === "deleted" ? "" : ` (${count(bytes, "byte")})${pending ? "" : `: ${hostPath}`}`;
    return `${kind} ${path}${place}`;
  });
  if (files.length > SHOWN_FILES) lines.push(`and ${formatNumber(files.length - SHOWN_FILES)} more`);
  const overlay = "Changes to an overlay wait for the user, who sees them with `codemode changes`.";
  return [
    ["Files:", ...lines].join(lines.length > 1 ? "\n" : " "),
    ...(files.some((file) => file.pending) ? [overlay] : []),
  ];
}

/** "crm.find ×3, crm.get" */
function tally(records: readonly CallRecord[]): string {
  const byTool = grouped(records.map((record) => [fullName(record.tool), record]));
  return clip(
    [...byTool].map(([name, { length }]) => (length > 1 ? `${name} ×${length}` : name)).join(", "),
    400,
  );
}
