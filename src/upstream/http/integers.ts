import { randomUUID } from "node:crypto";
import { type Json, parseJson } from "../../core/json.ts";

const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");

/** The SDK's transports round integers past 2^53, so those pass through them as marked strings. */
export class IntegerShield {
  #hasMarkedIncoming = false;

  /** A message of ours, for the transport. */
  markMessage(message: Json): string {
    return JSON.stringify(message, (_key, item: unknown) => (typeof item === "bigint" ? MARK + item : item));
  }

  /** The transport's JSON, for the wire. */
  unmarkText(json: string): string {
    return json.replaceAll(MARKED, "$1");
  }

  /** JSON from the wire, for the transport. Other text is left for the transport to refuse. */
  markText(json: string): string {
    if (!/[:,[]\s*-?\d{16}/.test(json)) return json;
    try {
      const marked = this.markMessage(parseJson(json));
      this.#hasMarkedIncoming ||= marked.includes(MARK);
      return marked;
    } catch {
      return json;
    }
  }

  /** A message from the transport, for us. */
  unmarkMessage(message: object): Json {
    return this.#hasMarkedIncoming ? parseJson(this.unmarkText(JSON.stringify(message))) : (message as Json);
  }
}
