import { type JsonObject, stringifyJson } from "../../platform/json.ts";
import type { PlannedWrite } from "../../core/plan.ts";
import { fullName, type Question, type Tool } from "../../core/source.ts";
import { sha256 } from "../../platform/digest.ts";
import type { Run } from "../run.ts";
import { Differ } from "./diffs.ts";
import { planText } from "./text.ts";

/** Hosts' forms do not scroll far. */
const FORM_CHARS = 4000;

const DECISION = {
  type: "string",
  title: "Decision",
  enum: ["once", "deny"],
  enumNames: ["Send these writes", "Deny"],
  default: "once",
};

/** `key` is the same for the same writes to the same servers, in any gateway. */
export function questionAbout(
  stage: { tool: Tool; arguments: JsonObject; placeholders: string[] }[],
  { id, calls, generation }: Run,
): { question: Question; key: string } {
  const differ = new Differ(calls, generation.settings.maxNesting);
  const plan = stage.map(({ tool, arguments: args, placeholders }, index): PlannedWrite => {
    const diffs = differ.of(tool.server, args);
    return {
      number: index + 1,
      tool: fullName(tool),
      isDestructive: tool.effect === "destructive",
      arguments: args,
      ...(placeholders.length > 0 && { placeholders }),
      ...(diffs.length > 0 && { diffs }),
    };
  });
  const targets = [...new Set(stage.map(({ tool }) => tool.server))].map(generation.targetOf);
  const writes = plan.map(({ tool, arguments: args, placeholders }) => [tool, args, placeholders]);
  const message = planText(plan, {
    chars: FORM_CHARS,
    whereToSeeAll: `See all of it with \`codemode approve ${id}\`.`,
  });
  const requestedSchema = { type: "object", properties: { decision: DECISION }, required: ["decision"] };
  return {
    question: { message, approval: { plan }, requestedSchema },
    key: sha256(stringifyJson([targets, writes])),
  };
}
