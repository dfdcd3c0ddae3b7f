import type { IncomingMessage } from "node:http";
import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import { limitError } from "../../core/errors.ts";
import { isNestedPast, type Json } from "../../core/json.ts";
import { MB } from "../../core/limits.ts";
import { Refusal } from "./refusal.ts";

/** The SDK writes a message out again, by recursion. No message of MCP comes near this. */
const MAX_DEPTH = 100;

/** A request's JSON. The SDK could read it, but its limit can neither follow a config edit nor name the setting. */
export async function readJson(request: IncomingMessage, maxBodySize: number): Promise<Json> {
  const text = await readText(request, maxBodySize);
  const malformed = (why: string): Refusal =>
    new Refusal(400, `The body ${why}. Send one JSON-RPC message.`, {}, ProtocolErrorCode.ParseError);
  let body: Json;
  try {
    body = JSON.parse(text);
  } catch {
    throw malformed("is not JSON");
  }
  if (isNestedPast(body, MAX_DEPTH)) throw malformed(`is nested past ${MAX_DEPTH} levels`);
  return body;
}

/** The rest of a refused body is read and dropped. A host that is cut off while it sends never sees the reason. */
function readText(request: IncomingMessage, maxBodySize: number): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    const refuse = (): void => {
      request.off("data", keep).resume();
      chunks.length = 0;
      const what = `The request is larger than ${maxBodySize} MB. Put its data in a file`;
      reject(new Refusal(413, limitError("maxBodySize", what).message));
    };
    const keep = (chunk: Buffer): void => {
      bytes += chunk.length;
      if (bytes > maxBodySize * MB) refuse();
      else chunks.push(chunk);
    };
    const onBreak = (): void => reject(new Refusal(400, "The request broke off. Send it again."));
    if (request.destroyed) return onBreak();
    if (Number(request.headers["content-length"]) > maxBodySize * MB) return refuse();
    request.on("data", keep).once("error", onBreak);
    request.once("end", () => resolve(Buffer.concat(chunks).toString("utf8")));
  });
}
