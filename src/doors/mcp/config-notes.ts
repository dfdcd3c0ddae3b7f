import type { Config } from "../../core/config.ts";
import type { ToolSource } from "../../core/source.ts";

/** What a model or a user should know of the config: what did not load, and where we looked if nothing did. */
export function configNotes({ problems, files }: Config, sources: readonly ToolSource[]): string[] {
  const refusals = sources.flatMap((source) => [...(source.listing()?.refused?.values() ?? [])]);
  const notes = [...new Set([...problems.map(({ message }) => message), ...refusals])];
  if (sources.some((source) => source.exposure !== "none" && !source.isVacant?.()) || files.length === 0)
    return notes;
  const places = files.map(({ path }) => path).join(", ");
  return [...notes, `No MCP server is loaded. Add "mcpServers" to one of the files looked for: ${places}`];
}
