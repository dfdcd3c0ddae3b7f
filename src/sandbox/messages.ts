// What a frame from the sandbox must be before anything acts on it.
import { type JsonObject, measureJson, parseJson } from "../core/json.ts";
import { PIPE_LIMITS } from "../core/limits.ts";
import { ownSchema } from "../validation/own-schemas.ts";
import { type Checker, problemText } from "../validation/problems.ts";
import { ProtocolError } from "./frame-parser.ts";

export interface Message {
  method: string;
  params: JsonObject;
}

const ENVELOPE = "sandbox/envelope.json";

const checkers = new Map<string, Checker>();
let checkEnvelope: Checker | undefined;

export function parseMessage(header: Buffer, maxDepth: number): Message {
  if (header.length > maxDepth) checkShape(header, maxDepth);
  let message: unknown;
  try {
    message = parseJson(header.toString());
  } catch {
    throw new ProtocolError("sent a message that is not JSON");
  }
  checkEnvelope ??= ownSchema(ENVELOPE);
  if (checkEnvelope(message).length > 0) throw new ProtocolError("sent a malformed message");
  return message as Message;
}

/** Only for a method that has a handler, since the name picks a file. */
export function paramsProblem({ method, params }: Message): string | undefined {
  const [problem] = checkerFor(method)(params);
  return problem && problemText(problem);
}

function checkerFor(method: string): Checker {
  let checker = checkers.get(method);
  if (!checker) {
    const [family, name] = method.split(".");
    checker = ownSchema(family === "sandbox" ? ENVELOPE : `sandbox/${family}.json`, `#/$defs/${name}`);
    checkers.set(method, checker);
  }
  return checker;
}

/** Bounds what parsing would build: a few bytes of brackets become far more memory, and stack later on. */
function checkShape(json: Buffer, maxDepth: number): void {
  const { depth, values } = measureJson(json);
  if (depth > maxDepth) throw new ProtocolError("sent a message nested too deeply");
  if (values > PIPE_LIMITS.headerValues) throw new ProtocolError("sent a message with too many values");
}
