import { type GetPromptResult, ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import type { Prompt, ToolSource } from "../../core/source.ts";

/** How long a listing waits for upstreams that have never been seen. Some hosts list only once. */
const FIRST_LISTING_WAIT_MS = 3000;

/** The upstreams' prompts, each as `<server>.<prompt>`. */
export async function listPrompts(sources: readonly ToolSource[]): Promise<Prompt[]> {
  const pending = sources.filter((source) => !source.listing() && source.status().state !== "failed");
  await Promise.race([
    Promise.allSettled(pending.map((source) => source.load())),
    new Promise((resolve) => setTimeout(resolve, FIRST_LISTING_WAIT_MS).unref()),
  ]);
  return sources.flatMap(
    (source) =>
      source.listing()?.prompts.map((each) => ({ ...each, name: `${source.name}.${each.name}` })) ?? [],
  );
}

export async function getPrompt(
  sources: readonly ToolSource[],
  name: string,
  args: Record<string, string> = {},
): Promise<GetPromptResult> {
  for (const source of sources.filter((each) => name.startsWith(`${each.name}.`))) {
    const ownName = name.slice(source.name.length + 1);
    const { prompts } = source.listing() ?? (await source.load());
    if (source.getPrompt && prompts.some((prompt) => prompt.name === ownName)) {
      return (await source.getPrompt(ownName, args)) as unknown as GetPromptResult;
    }
  }
  throw new ProtocolError(
    ProtocolErrorCode.InvalidParams,
    `No prompt is named ${name}. List the prompts again.`,
  );
}
