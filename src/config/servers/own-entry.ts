import { join } from "node:path";
import { isObject, type Json } from "../../platform/json.ts";
import { distFile, packageRoot } from "../../platform/paths.ts";
import { realPathOf } from "../../platform/disk.ts";

/** The binary or its launcher, a package spec for it, or a path into an installed copy. */
const OWN_PROGRAM = /(^|[\\/])codemode(@[^\\/]*|\.cmd|\.exe|\.sh|[\\/]dist[\\/]cli[\\/]main\.js)?$/i;

/** Whether an entry starts `codemode serve`. One that hides it in a script is stopped by `NESTED_GATEWAY_VARIABLE`. */
export function isOwnEntry(entry: Json | undefined): boolean {
  if (!isObject(entry)) return false;
  const line = isObject(entry.command)
    ? [entry.command.path, entry.command.args]
    : [entry.command, entry.args];
  const parts = line.flat().filter((part) => typeof part === "string");
  const words = parts.flatMap((part) => part.split(/[\s"']+/)).filter(Boolean);
  return [parts, words].some((list) =>
    list.some((word, index) => list[index + 1] === "serve" && isOwnProgram(word)),
  );
}

function isOwnProgram(word: string): boolean {
  return (
    OWN_PROGRAM.test(word) ||
    [distFile("cli/main.js"), join(packageRoot, "launcher/codemode.js")].includes(realPathOf(word) ?? "")
  );
}
