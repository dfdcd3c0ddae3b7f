// In each session, the first reply that names a server quotes its instructions. That is mostly the reply to a search.
import type { CallToolResult } from "@modelcontextprotocol/server";
import type { ToolSource } from "../../core/source.ts";
import { entryOf } from "../../platform/maps.ts";
import type { Caller } from "../../runs/callers/caller.ts";
import type { Outcome } from "../../runs/lifecycle/outcome.ts";
import { serversFor } from "./headline.ts";
import { quotes, textOf, withInstructions } from "./instruction-quotes.ts";

const REPLY_CHARS = 4000;

/** For each session: the servers whose instructions a reply has quoted, each with its text. */
const quotedIn = new WeakMap<object, Map<string, { text: string; task?: string }>>();

/**
 * `result`, with the instructions of the servers that the session meets for the first time in this script or reply.
 * The result of a `task` may be fetched again, and then has them again.
 */
export function withNewInstructions(
  result: CallToolResult,
  code: string,
  outcome: Outcome,
  caller: Caller,
  task?: string,
): CallToolResult {
  if (caller.dismissal) return result;
  const generation = caller.runtime.generation.of(caller.name);
  const quoted = entryOf(quotedIn, caller.sessions.get(outcome.session) ?? caller, () => new Map());
  const isNew = (source: ToolSource): boolean => {
    const last = quoted.get(source.name);
    const isFetchedAgain = task !== undefined && last?.task === task;
    return textOf(source) !== "" && (last?.text !== textOf(source) || isFetchedAgain);
  };
  const unquoted = withInstructions(generation.registry.servers.filter(isNew), generation);
  if (unquoted.length === 0) return result;

  const reply = result.content.map((block) => (block.type === "text" ? block.text : "")).join("\n");
  const words = new Set(`${code}\n${reply}`.match(/[\p{L}\p{N}_]+/gu));
  const isMet = ({ name }: ToolSource): boolean => {
    // After a call that ended well they would come too late, and programs read such replies.
    if (outcome.calls.some(({ tool }) => tool.server === name)) return outcome.error !== undefined;
    const isInString = [code, reply].some((text) => text.includes(JSON.stringify(name)));
    return isInString || words.has(generation.registry.serverText(name));
  };
  const met = unquoted.filter(isMet);
  const allowed = met.length > 0 ? serversFor(caller).filter((source) => met.includes(source)) : [];
  for (const source of allowed) quoted.set(source.name, { text: textOf(source), task });

  const due = allowed.filter((source) => !reply.includes(textOf(source)));
  const room = Math.min(REPLY_CHARS, generation.settings.maxOutputChars - reply.length);
  const text = quotes(due, generation, room);
  return text ? { ...result, content: [...result.content, { type: "text", text }] } : result;
}
