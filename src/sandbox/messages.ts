// What a frame from the sandbox must be before anything acts on it.
import { type JsonObject, measureJson, parseJson } from "../platform/json.ts";
import { PIPE_LIMITS } from "../core/limits.ts";
import { ownSchema } from "../validation/own-schemas.ts";
import { problemText } from "../validation/problems.ts";
import { ProtocolError } from "./frame-parser.ts";

export interface Message {
  method: string;
  params: JsonObject;
}

const ENVELOPE = "sandbox/envelope.json";

export function parseMessage(header: Buffer, maxDepth: number): Message {
  if (header.length > maxDepth) checkShape(header, maxDepth);
  let message: unknown;
  try {
    message = parseJson(header.toString());
  } catch (cause) {
    throw new ProtocolError("sent a message that is not JSON", { cause });
  }
  if (ownSchema(ENVELOPE)(message).length > 0) throw new ProtocolError("sent a malformed message");
  return message as Message;
}

/** Call this only for a method that has a handler, since the method's name chooses a schema file to load. */
export function paramsProblem({ method, params }: Message): string | undefined {
  const [family, name] = method.split(".");
  const file = family === "sandbox" ? ENVELOPE : `sandbox/${family}.json`;
  const [problem] = ownSchema(file, `#/$defs/${name}`)(params);
  return problem && problemText(problem);
}

/** Runs before parsing, since a few bytes of brackets can take far more memory and stack once parsed. */
function checkShape(json: Buffer, maxDepth: number): void {
  const { depth, values } = measureJson(json);
  if (depth > maxDepth) throw new ProtocolError("sent a message nested too deeply");
  if (values > PIPE_LIMITS.headerValues) throw new ProtocolError("sent a message with too many values");
}
