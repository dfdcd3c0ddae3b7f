// Why a retry stops, and how it can go on.
import { CodemodeError } from "../../core/errors.ts";
import { type CallRecord, callsText } from "../../core/calls.ts";
import { fullName, readOnlyAdvice, type Tool } from "../../core/source.ts";

export function objection(lines: (string | false)[]): CodemodeError {
  return new CodemodeError("resume", lines.filter(Boolean).join("\n"));
}

export function mayRepeatWrite(tool: Tool, obstacles: CallRecord[]): CodemodeError {
  const finished = obstacles.filter(({ state }) => state === "done");
  const unknown = obstacles.filter(({ state }) => state !== "done");
  const flagged = unknown.find(({ isFlagged }) => isFlagged);
  const line = `codemode.acknowledge(${Math.max(...obstacles.map((record) => record.id))})`;
  return objection([
    `Stopped before sending a ${fullName(tool)} call, which may repeat an earlier write.`,
    finished.length > 0 &&
      `Finished earlier, and not matched by this script: ${callsText(finished)}. ` +
        "If this call is one of those, give it the same arguments and files (see codemode.calls) or leave it out.",
    unknown.length > 0 &&
      `Outcome unknown: ${callsText(unknown)}. ` +
        "Check with a read, in a run without resume, and leave out each write that did happen.",
    flagged !== undefined && `#${flagged.id} was not replayed as done. ${flagged.error}`,
    `To send the remaining writes, start the script with ${line}`,
    readOnlyAdvice(tool),
  ]);
}

export function cannotReplay(finished: CallRecord, obstacle: string): CodemodeError {
  const message = `Stopped before ${callsText([finished])}, which finished earlier and cannot be replayed: ${obstacle}.`;
  return objection([`${message} Leave the call out, and the script finds the file as it is.`]);
}

export function resultIsGone(finished: CallRecord): CodemodeError {
  return objection([
    `Stopped before ${callsText([finished])}. It finished earlier and is not sent again, but its result was too large ` +
      'to keep (the "maxJournalSize" setting).',
    `Leave the call out. Or, to take None for its result, start the script with codemode.acknowledge(${finished.id})`,
  ]);
}

export function mayBeUndone(tool: Tool, resent: CallRecord["tool"], replayed: CallRecord): CodemodeError {
  return objection([
    `Stopped before ${fullName(tool)}. ${fullName(resent)} was sent again after ${fullName(replayed.tool)}, ` +
      `which this try only replayed. If the first undoes the second, as opening a page empties its form, ${tool.server} no longer has it.`,
    `To make the steps from ${fullName(resent)} on again, send those without resume.`,
    `If nothing was undone, start the script with codemode.acknowledge(${replayed.id})`,
  ]);
}

export function serverIsAhead(tool: Tool, later: CallRecord[]): CodemodeError {
  return objection([
    `Stopped before reading ${fullName(tool)}, because ${tool.server} is ahead of this script. ` +
      `The script's writes so far were replayed and not sent, and an earlier try went on to ${callsText(later)}.`,
    "If those writes are safe to make again, as a navigation is, send the script without resume. " +
      `The user can list such tools under "repeatable" in the server's entry.`,
    `To read the server as it is now, start the script with codemode.acknowledge(${later.at(-1)?.id})`,
  ]);
}
