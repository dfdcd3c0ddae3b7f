import { isObject, type JsonObject } from "../core/json.ts";
import type { CallContext } from "../core/source.ts";

/**
 * Puts a server's question to the user. In the legacy era it does not say which call it belongs to, so
 * `calls` are all that it may. Where those are of several runs, nobody is asked: it could be the wrong user.
 */
export async function elicit(question: JsonObject, calls: CallContext[]): Promise<JsonObject> {
  const call = calls.at(-1);
  if (!call || calls.some(({ run }) => run !== call.run)) return { action: "cancel" };

  const { _meta, message, ...rest } = question;
  const answer = await call.ask({ ...rest, message: typeof message === "string" ? message : "" });
  if (answer.action !== "accept" || !isObject(question.requestedSchema)) return { action: answer.action };
  return { action: "accept", content: { ...defaultsOf(question.requestedSchema), ...answer.content } };
}

function defaultsOf({ properties }: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(isObject(properties) ? properties : {}).flatMap(([name, field]) =>
      isObject(field) && field.default !== undefined ? [[name, field.default]] : [],
    ),
  );
}
