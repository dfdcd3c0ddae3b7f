// What the bytes from a sandbox must be before anything acts on them: frames, each with a well-formed message.
import { NO_BYTES, PREFIX_BYTES, readPrefix } from "../core/frames.ts";
import { type JsonObject, parseExactJson, withRoundedDecimals } from "../platform/json.ts";
import { measureJson } from "../platform/json-measures.ts";
import { PIPE_LIMITS } from "../core/limits.ts";
import { ownSchema } from "../validation/own-schemas.ts";
import { problemText } from "../validation/problems.ts";

export interface Frame {
  id: number;
  header: Buffer;
  body: Uint8Array;
}

/** The sandbox broke the protocol, and must be ended. The message completes "The sandbox ...". */
export class ProtocolError extends Error {}

export interface Message {
  method: string;
  params: JsonObject;
}

const ENVELOPE = "sandbox/envelope.json";
/** These bring a call's arguments and a script's value. The numbers in other messages are for the gateway to use. */
const CARRY_DATA = new Set(["tool.call", "catalog.check", "sandbox.next"]);

/** Cuts a stream's chunks into frames. It holds only bytes that have arrived, whatever size a prefix claims. */
export function frameParser(onFrame: (frame: Frame) => void): (chunk: Buffer) => void {
  let chunks: Buffer[] = [];
  /** How many more bytes it takes to get further: to a prefix's end, or to that of the frame that it announces. */
  let missingBytes = PREFIX_BYTES;

  return (chunk) => {
    chunks.push(chunk);
    missingBytes -= chunk.length;
    if (missingBytes > 0) return;
    const bytes = chunks.length === 1 ? chunk : Buffer.concat(chunks);
    let at = 0;
    while ((missingBytes = at + PREFIX_BYTES - bytes.length) <= 0) {
      const { id, headerBytes, bodyBytes } = readPrefix(bytes, at);
      if (headerBytes > PIPE_LIMITS.headerBytes || bodyBytes > PIPE_LIMITS.bodyBytes)
        throw new ProtocolError("sent an oversize message, or bytes that are no message");
      missingBytes += headerBytes + bodyBytes;
      if (missingBytes > 0) break;
      const bodyAt = at + PREFIX_BYTES + headerBytes;
      const body = bodyBytes === 0 ? NO_BYTES : bytes.subarray(bodyAt, bodyAt + bodyBytes);
      onFrame({ id, header: bytes.subarray(at + PREFIX_BYTES, bodyAt), body });
      at = bodyAt + bodyBytes;
    }
    chunks = at < bytes.length ? [bytes.subarray(at)] : [];
  };
}

export function parseMessage(header: Buffer, maxDepth: number): Message {
  if (header.length > maxDepth) checkShape(header, maxDepth);
  let message: unknown;
  try {
    message = parseExactJson(header.toString());
  } catch (cause) {
    throw new ProtocolError("sent a message that is not JSON", { cause });
  }
  if (ownSchema(ENVELOPE)(message).length > 0) throw new ProtocolError("sent a malformed message");
  const checked = message as Message;
  return CARRY_DATA.has(checked.method) ? checked : withRoundedDecimals(checked);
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
