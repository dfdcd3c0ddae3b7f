/** Our own reason, which is shown as it is. */
export class Refusal extends Error {}

/** Deno advises a flag, which the user cannot pass. */
const ADVICE: Record<string, string> = {
  read: "a JavaScript tool can read only the workspace, its own folder and node_modules",
  write: 'a JavaScript tool can write only in the workspace, and needs the "write" capability for that',
  net: 'the user can add it to the tool\'s "net" capability',
  env: 'the user can add it to the tool\'s "env" capability',
};

/** Names the file and line, but quotes no source: a script reads this text, and may not read the tool's code. */
export function failureText(error: unknown, moduleUrl: string): string {
  if (error instanceof Refusal) return error.message;
  if (!(error instanceof Error)) return typeof error === "string" ? error : Deno.inspect(error);
  const folder = new URL(".", moduleUrl).href;
  const [, path, line] = /^(\S+?):(\d+):\d+/.exec(error.stack?.split(folder)[1] ?? "") ?? [];
  // Deno reports a module that does not parse as a TypeError, with the lines around the mistake.
  const [syntaxError] = /^SyntaxError: .*/.exec(error.message) ?? [];
  const cause = error.cause instanceof Error ? `: ${error.cause.message}` : "";
  const message = (syntaxError ?? `${error.name}: ${error.message}${cause}`)
    .replace(
      /, run again with the --allow-(\w+) flag/,
      (_, kind: string) => `: ${ADVICE[kind] ?? "no tool has it"}`,
    )
    .replaceAll(folder, "");
  return `${message}${path ? ` (${path}, line ${line})` : ""}`;
}
