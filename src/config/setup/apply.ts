import { writeFileAtomic } from "../../platform/atomic-file.ts";
import { backUp, readReceipt, type Receipt, writeReceipt } from "../../state/receipts.ts";
import { sha256 } from "../../platform/digest.ts";
import { encodeLike, objectAt, readTextFile, replaceFile } from "../document.ts";
import { installLauncher } from "./gateway-entry.ts";
import { editorFor } from "./editor.ts";
import { configError } from "../../core/errors.ts";
import { listOf, stringifyJson } from "../../platform/json.ts";
import { parseDocument } from "../parse.ts";
import { changesFile, type Move, type MovedFile, withMove } from "./plan.ts";
import { withProperty } from "./json-edit.ts";

const POLICY_KEYS = ["codemode", "policy"];

/** The settings that `init` offers. */
export interface Choices {
  askDestructive?: boolean;
  autoLoadPackages?: boolean;
}

/** Carries out a plan, and gives the backups that it made. */
export async function applyMoves(planned: Move[], choices: Choices): Promise<string[]> {
  const moves = planned.filter((move) => move.entry);
  for (const { target } of moves) {
    if (choices.askDestructive) target.text = await withAskBeforeDestructive(target);
    if (choices.autoLoadPackages)
      target.text = withProperty(target.text, ["codemode", "autoLoadPackages"], "true");
  }
  installLauncher();
  const files = new Set(moves.map((move) => move.place.path));
  return [...files].flatMap((file) => applyToFile(file, moves) ?? []);
}

/** The host's file is written last, so that a crash at any point leaves every server in at least one file. */
function applyToFile(file: string, planned: Move[]): string | undefined {
  const moves = planned.filter((move) => move.place.path === file);
  const before = moves[0]?.document;
  const text = moves.reduce(withMove, before?.text ?? "");
  const isChanged = moves.some(changesFile);
  const bytes = before && !isChanged ? before.bytes : encodeLike(before, text);
  const earlier = readReceipt(file);
  const backup = before && (isChanged || !earlier) ? backUp(file, before.bytes) : undefined;

  const lists = moves.map((move) => receiptListOf(move, earlier));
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
  for (const { target } of moves) writeFileAtomic(target.path, target.text);
  if (isChanged) replaceFile(file, bytes);
  return backup;
}

/** Whether nobody has edited the host's file, or the servers moved out of it, since `init`. */
export function isAsLeft(receipt: Receipt, bytes: Uint8Array): boolean {
  return (
    receipt.sha256 === sha256(bytes) &&
    receipt.lists.every(({ store, storeSha256 }) => sha256(readTextFile(store)?.text ?? "") === storeSha256)
  );
}

function receiptListOf(
  { place, keys, target, document, earlierName: name }: Move,
  receipt: Receipt | undefined,
): Receipt["lists"][number] {
  const known = receipt?.lists.find((list) => list.store === target.path);
  const text = name !== undefined && editorFor(place.path).textAt(document?.text ?? "", [...keys, name]);
  const earlier = known ? known.earlier : text ? { name, text } : undefined;
  return { keys, store: target.path, storeSha256: sha256(target.text), earlier };
}

async function withAskBeforeDestructive({ path, text }: MovedFile): Promise<string> {
  const policy = objectAt(await parseDocument(path, text), POLICY_KEYS);
  const ask = listOf(policy.ask);
  if (ask.includes("@destructive")) return text;
  if (ask.length === 0 && "allow" in policy) {
    const problem = `An "ask" would turn the "allow" list of ${path} into exceptions.`;
    throw configError(`${problem} Add "ask" there yourself, if you mean that.`);
  }
  return withProperty(text, [...POLICY_KEYS, "ask"], stringifyJson([...ask, "@destructive"]));
}
