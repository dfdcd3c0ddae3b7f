// The form in which a host answers an approval. core/answers.ts reads what comes back.
import type { Approval } from "../../core/questions.ts";
import type { JsonObject } from "../../platform/json.ts";

const SKIP = {
  type: "string",
  title: "Writes to skip",
  description: "Their numbers, such as 2,5-7. Writes that need them are skipped too.",
};

/** Hosts drop a form's content when it is declined, so a denial with a reason is one of the choices. */
export function approvalForm(approval: Approval): JsonObject {
  const choices = choicesOf(approval);
  const decision = {
    type: "string",
    title: "Decision",
    enum: Object.keys(choices),
    enumNames: Object.values(choices),
    // A host that fills in defaults by itself must not send what has gone stale.
    ...(!approval.stale && { default: "once" }),
  };
  const maySkip = approval.calls.length > 1;
  const description = `Why you ${maySkip || approval.stale ? "skip or deny" : "deny"}. The model is told.`;
  const reason = { type: "string", title: "Reason", description };
  const properties = { decision, ...(maySkip && { skip: SKIP }), reason };
  return { type: "object", properties, required: ["decision"] };
}

function choicesOf({ kind, stale }: Approval): Record<string, string> {
  if (kind === "call") return { once: "Allow once", run: "Allow this tool for the run", deny: "Deny" };
  if (!stale)
    return { once: "Send these writes", run: "Send them, and allow these tools for the run", deny: "Deny" };
  return {
    once: "Send all the same",
    ...(stale.changes.length > 0 && { ignore: "Send, and ignore these fields for the rest of the run" }),
    skip: "Skip, and go on with the plan",
    deny: "Stop",
  };
}
