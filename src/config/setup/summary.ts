// What the user is shown before a change. It names servers and never quotes them, since entries hold secrets.
import { shellWord } from "../../platform/shell.ts";
import { stringsAt } from "../document.ts";
import { changesFile, ENTRY_NAME, type Move } from "./plan.ts";
import type { Undo } from "./undo.ts";

export function moveSummary(moves: Move[]): string {
  return moves
    .filter((move) => move.entry || move.staying.length > 0)
    .flatMap((move) => [
      move.place.within ? `${move.place.path} (for ${move.place.folder})` : move.place.path,
      ...move.moving.map((name) => `  - ${name}: moves to ${move.target.path}`),
      ...move.staying.map(({ name, reason }) => `  = ${name}: stays, because ${reason}`),
      ...(move.entry ? [`  ${changesFile(move) ? "+" : "="} ${ENTRY_NAME}: ${commandLineOf(move)}`] : []),
    ])
    .join("\n");
}

export function undoSummary(undos: Undo[]): string {
  return undos
    .flatMap(({ receipt, bytes, merge }) => {
      if (!merge) return `${receipt.file} is ${bytes ? "restored byte for byte" : "removed: init made it"}`;
      return [
        `${receipt.file} is merged, since it or its servers have been edited`,
        `  - ${ENTRY_NAME}`,
        ...merge.returning.map((name) => `  + ${name}`),
        ...merge.clashing.map((name) => `  = ${name}: the file has a newer entry of that name, which stays`),
      ];
    })
    .join("\n");
}

function commandLineOf({ entry }: Move): string {
  const command = typeof entry?.command === "string" ? entry.command : "";
  return [command || [], stringsAt(entry, ["command"]), stringsAt(entry, ["args"])]
    .flat()
    .map((word) => shellWord(word))
    .join(" ");
}
