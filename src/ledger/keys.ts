// How a script and a request are told from others.
import { sha256 } from "../platform/digest.ts";

/** A script as it counts for "the same script". The lines that a reply tells the model to add make no difference. */
export function essenceOf(code: string): string {
  return code.replaceAll(/^codemode\.acknowledge\(\d+\).*$/gm, "").trim();
}

/** The place of a request from version 1 of the store, whose digest cannot be taken apart. */
export const UNKNOWN_PLACE = "?";

/** `place` tells the gateways of one machine apart, which work in different projects. */
export function requestDigest(place: string, code: string): string {
  return sha256(JSON.stringify([place, essenceOf(code)]));
}
