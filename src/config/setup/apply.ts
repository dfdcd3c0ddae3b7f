import { writeFileAtomic } from "../../core/atomic-file.ts";
import { sha256 } from "../record.ts";
import { encodeLike, readTextFile } from "../text-file.ts";
import { installLauncher } from "./gateway-entry.ts";
import { textAt } from "./json-edit.ts";
import { changesFile, type Move, withMove } from "./plan.ts";
import { backUp, readReceipt, type Receipt, replaceHostFile, writeReceipt } from "./receipt.ts";
import { withAskBeforeDestructive } from "./store.ts";

/** Carries out a plan, and gives the backups that it made. */
export async function applyMoves(planned: Move[], askBeforeDestructive: boolean): Promise<string[]> {
  const moves = planned.filter((move) => move.entry);
  if (askBeforeDestructive) {
    for (const { store } of moves) store.text = await withAskBeforeDestructive(store);
  }
  installLauncher();
  const files = new Set(moves.map((move) => move.place.path));
  return [...files].flatMap(
    (file) =>
      applyToFile(
        file,
        moves.filter((move) => move.place.path === file),
      ) ?? [],
  );
}

/** The host's file is written last, so that a server is in one of the two wherever this is cut short. */
function applyToFile(file: string, moves: Move[]): string | undefined {
  const before = moves[0]?.document;
  const text = moves.reduce(withMove, before?.text ?? "");
  const isChanged = moves.some(changesFile);
  const bytes = before ? (isChanged ? encodeLike(before, text) : before.bytes) : Buffer.from(text);
  const earlier = readReceipt(file);
  const backup = before && (isChanged || !earlier) ? backUp(file, before.bytes) : undefined;

  const lists = moves.map((move) => listOf(move, earlier));
  const isExact = !earlier || (before !== undefined && isAsLeft(earlier, before.bytes));
  writeReceipt({
    file,
    backup: earlier ? earlier.backup : (backup ?? null),
    sha256: isExact ? sha256(bytes) : null,
    lists: [
      ...lists,
      ...(earlier?.lists ?? []).filter(({ store }) => !lists.some((list) => list.store === store)),
    ],
  });
  for (const { store } of moves) writeFileAtomic(store.path, store.text);
  if (isChanged) replaceHostFile(file, bytes);
  return backup;
}

/** Whether nobody has edited the host's file, or the servers moved out of it, since `init`. */
export function isAsLeft(receipt: Receipt, bytes: Uint8Array): boolean {
  return (
    receipt.sha256 === sha256(bytes) &&
    receipt.lists.every(({ store, storeSha256 }) => sha256(readTextFile(store)?.text ?? "") === storeSha256)
  );
}

function listOf(
  { keys, store, document, earlierName: name }: Move,
  receipt: Receipt | undefined,
): Receipt["lists"][number] {
  const known = receipt?.lists.find((list) => list.store === store.path);
  const text = name !== undefined && textAt(document?.text ?? "", [...keys, name]);
  const earlier = known ? known.earlier : text ? { name, text } : undefined;
  return { keys, store: store.path, storeSha256: sha256(store.text), earlier };
}
