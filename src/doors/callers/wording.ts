import { shellWord } from "../../platform/shell.ts";
import { count, unicodeEscapes } from "../../platform/text.ts";
import type { Counts } from "./inventory.ts";
import { KINDS } from "./kinds.ts";

const PLAIN = /^[\w@+.|-]+$/;
const UNSEEN = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

/** A name may be any text that an identity provider sent. All but a plain one is quoted, with nothing invisible. */
export function nameText(name: string): string {
  if (PLAIN.test(name)) return name;
  return JSON.stringify(name).replaceAll(UNSEEN, unicodeEscapes);
}

/** The command takes a name as `nameText` writes it too, which is how one that cannot be typed is given. */
export function removeCommand(name: string): string {
  const word = name.search(UNSEEN) === -1 ? name : nameText(name);
  return `codemode callers remove ${word.startsWith("-") ? "-- " : ""}${shellWord(word)}`;
}

/** "3 runs, 1 account". */
export function countsText(counts: Counts): string {
  return KINDS.flatMap(({ id, noun }) => (counts[id] ? count(counts[id], ...noun) : [])).join(", ");
}

export function sharingText(otherGateways: string[]): string {
  const which = otherGateways.join(" and of ");
  return `The gateway of ${which} also let this name in when it last ran, and shares all of that but the workspace.`;
}
