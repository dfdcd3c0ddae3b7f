import { CodemodeError } from "../core/errors.ts";
import { DeliveryError, notRun, unanswered } from "./delivery-error.ts";
import { rootCause } from "../platform/errors.ts";

/** The codes of failures that come before a byte of the request is sent. */
const UNREACHED = new Set([
  "ENOTFOUND",
  "EAI_AGAIN",
  "ECONNREFUSED",
  "ERR_TLS_CERT_ALTNAME_INVALID",
  "UND_ERR_CONNECT_TIMEOUT",
  "UND_ERR_ABORTED", // A proxy refused the tunnel. Our own aborts reject with their signal's reason.
]);
/** OpenSSL has dozens of codes for a certificate that it rejects. */
const UNTRUSTED_CODE = /CERT|UNABLE_TO_VERIFY/;

/** The OAuth errors with which an issuer blames itself. */
const ISSUER_FAULTS = ["server_error", "temporarily_unavailable", "too_many_requests"];

/** Why a request failed. Only the host is named, since some URLs hold a key. The advice names the entry's `key`. */
export function networkFault(error: unknown, url: URL, key = "url"): DeliveryError {
  const { code = "", syscall, message } = rootCause(error);
  // For a port that the Fetch standard blocks, undici gives only the text "bad port".
  if (syscall === "connect" || UNREACHED.has(code) || message === "bad port") {
    const advice = `Check its "${key}", and that it is running`;
    return unanswered(`could not be reached at ${url.host} (${message}). ${advice}`, {
      mayHaveRun: false,
      cause: error,
    });
  }
  if (UNTRUSTED_CODE.test(code)) {
    const advice = "Name the authority's file in NODE_EXTRA_CA_CERTS";
    return unanswered(`has a certificate that is not trusted (${message}). ${advice}`, {
      mayHaveRun: false,
      cause: error,
    });
  }
  return unanswered(`broke off the connection (${message})`, { mayHaveRun: true, cause: error });
}

/** A request was not sent, since codemode got no token for it. An issuer that is down has refused nothing. */
export function noToken(message: string, cause?: unknown): DeliveryError {
  // The login itself could not be read.
  if (cause instanceof CodemodeError && cause.code === "store") return notRun(message, cause);
  const { name, code, syscall, message: said } = rootCause(cause);
  const isUnanswered = name === "TimeoutError" || syscall !== undefined || String(code).startsWith("UND_ERR");
  // The SDK also gives "server_error" for a refusal that is not JSON, and then starts its message with the status.
  const isOutOfOrder = ISSUER_FAULTS.includes(String(code)) && !/^HTTP 4(?!29)/.test(said);
  if (isUnanswered || isOutOfOrder) {
    const causeForAll = "got no token, since its authorization server is not working";
    return new DeliveryError(message, { mayHaveRun: false, shows: "unreachable", causeForAll }, { cause });
  }
  return new DeliveryError(message, { mayHaveRun: false, shows: "refused" }, { cause });
}
