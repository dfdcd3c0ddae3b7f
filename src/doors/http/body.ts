import { ProtocolErrorCode, readRequestBody } from "@modelcontextprotocol/server";
import { limitError } from "../../core/errors.ts";
import { attempt } from "../../platform/errors.ts";
import { isNestedPast, type Json } from "../../platform/json.ts";
import { MB } from "../../core/limits.ts";
import { withExactArguments } from "../mcp/exact-arguments.ts";
import { Refusal } from "./refusal.ts";

/** The SDK serialises each message again, recursively, so deep nesting would overflow its stack. */
const MAX_DEPTH = 100;

/** A request's JSON. The SDK's handler has a size limit too, but it is fixed at start and names no setting. */
export async function readJson(request: Request, maxBodySize: number): Promise<Json> {
  const read = await readRequestBody(request, maxBodySize * MB).catch(() => {
    throw new Refusal(400, "The request broke off. Send it again.");
  });
  if (read.tooLarge) {
    // The rest is read and dropped, because a host that is cut off while it sends never sees the reason.
    request.body?.pipeTo(new WritableStream()).catch(() => {});
    const what = `The request is larger than ${maxBodySize} MB. Put its data in a file`;
    throw new Refusal(413, limitError("maxBodySize", what).message);
  }
  const malformed = (why: string): Refusal =>
    new Refusal(400, `The body ${why}. Send one JSON-RPC message.`, {}, ProtocolErrorCode.ParseError);
  const body: Json | undefined = attempt(() => JSON.parse(withExactArguments(read.text)));
  if (body === undefined) throw malformed("is not JSON");
  if (isNestedPast(body, MAX_DEPTH)) throw malformed(`is nested past ${MAX_DEPTH} levels`);
  return body;
}
