import { randomUUID } from "node:crypto";
import { type Json, jsonIn, parseJson, unmarkDecimals } from "../../../platform/json.ts";

const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");

/** The SDK's transports round integers past 2^53, so those pass through them as marked strings. */
export class IntegerShield {
  #hasMarkedIncoming = false;

  /** Marks the large integers of an outgoing message, before the transport serialises it. */
  markMessage(message: Json): string {
    return JSON.stringify(message, (_key, item: unknown) => (typeof item === "bigint" ? MARK + item : item));
  }

  /** Turns the marked strings in JSON text back into numbers. */
  unmarkText(json: string): string {
    return unmarkDecimals(json.replaceAll(MARKED, "$1"));
  }

  /** Marks the large integers of incoming JSON. Other text is left for the transport to refuse. */
  markText(json: string): string {
    const message = /[:,[]\s*-?\d{16}/.test(json) ? jsonIn(json) : undefined;
    if (message === undefined) return json;
    const marked = this.markMessage(message);
    this.#hasMarkedIncoming ||= marked.includes(MARK);
    return marked;
  }

  /** Restores the large integers of a message that the transport has parsed. */
  unmarkMessage(message: object): Json {
    return this.#hasMarkedIncoming ? parseJson(this.unmarkText(JSON.stringify(message))) : (message as Json);
  }
}
