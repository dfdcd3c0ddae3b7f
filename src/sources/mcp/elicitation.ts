import { isObject, type Json, type JsonObject, listOf, objectOf, stringOf } from "../../platform/json.ts";
import type { CallContext } from "../../core/source.ts";

/**
 * Puts a server's question to the user. Before MCP 2026-07-28, a question does not name its call, so `calls` holds
 * every call in flight. If those belong to several runs, nobody is asked, since it could be the wrong user.
 */
export async function elicit(question: JsonObject, calls: CallContext[]): Promise<JsonObject> {
  const call = calls.at(-1);
  if (!call || calls.some(({ run }) => run !== call.run)) return { action: "cancel" };

  const { _meta, message, ...rest } = question;
  const answer = await call.ask({ ...rest, message: stringOf(message) });
  if (answer.action !== "accept" || !isObject(question.requestedSchema)) return { action: answer.action };
  return { action: "accept", content: { ...defaultsOf(question.requestedSchema), ...answer.content } };
}

/** Asks the user to open the pages that an error names. Gives whether they have opened all of them. */
export async function visitPages(data: Json | undefined, call: CallContext | undefined): Promise<boolean> {
  const pages = listOf(objectOf(data).elicitations).filter(isObject);
  if (!call || pages.length === 0) return false;
  for (const page of pages)
    if ((await elicit({ ...page, mode: "url" }, [call])).action !== "accept") return false;
  return true;
}

function defaultsOf({ properties }: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(objectOf(properties)).flatMap(([name, field]) =>
      isObject(field) && field.default !== undefined ? [[name, field.default]] : [],
    ),
  );
}
