// A login's two halves: before the user visits the login page, and after. Another process may do the second.
import {
  auth,
  AuthorizationServerMismatchError,
  computeScopeUnion,
  IssuerMismatchError,
  RegistrationRejectedError,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Login, Tokens } from "../../core/login.ts";
import { endpointOf, type Remote } from "../../core/remote.ts";
import { clip, masker } from "../../platform/text.ts";
import type { Attempt } from "./attempt.ts";
import { discover, issuerFetch } from "./issuer.ts";

export const LOGIN_MINUTES = 10;
const REASON_CHARS = 400;

/** Gives the page that the user must visit. */
export async function beginLogin(
  remote: Remote,
  { grant, challenge }: Login,
  attempt: Attempt,
): Promise<URL> {
  const { progress } = attempt;
  const metadataUrl = challenge?.resourceMetadataUrl ?? grant?.discovery.resourceMetadataUrl;
  attempt.saveDiscoveryState(await discover(remote, metadataUrl));
  progress.scope =
    remote.transport.oauth?.scopes?.join(" ") ?? computeScopeUnion(grant?.scope, challenge?.scope);
  await auth(attempt, { serverUrl: endpointOf(remote), scope: progress.scope, fetchFn: issuerFetch });
  if (!/^https?:/.test(progress.page ?? "")) throw new Error("its login page is not a web address");
  return new URL(progress.page!);
}

/** `query` is that of the address with which the browser came back. */
export async function completeLogin(
  remote: Remote,
  attempt: Attempt,
  query: URLSearchParams,
): Promise<Tokens> {
  if (query.get("state") !== attempt.state()) {
    throw new Error("that address is not from this login. Start again, and paste the whole address");
  }
  const iss = query.get("iss") ?? undefined;
  const metadata = attempt.discoveryState()?.authorizationServerMetadata;
  // The issuer is checked first, so that an error in a forged query is never shown.
  validateAuthorizationResponseIssuer({
    iss,
    expectedIssuer: metadata?.issuer,
    issParameterSupported: metadata?.authorization_response_iss_parameter_supported === true,
  });
  const authorizationCode = query.get("code");
  const options = { serverUrl: endpointOf(remote), scope: attempt.progress.scope, fetchFn: issuerFetch };
  if (authorizationCode) await auth(attempt, { ...options, authorizationCode, iss });
  if (attempt.issued) return attempt.issued;
  throw new Error(
    `it was refused (${query.get("error_description") ?? query.get("error") ?? "no reason given"})`,
  );
}

export function loginFailure(
  { name }: Remote,
  error: unknown,
  attempt: Attempt,
  secrets: string[],
): CodemodeError {
  const reason = `The login to "${name}" failed: ${reasonOf(error, attempt)}`;
  const masked = masker(secrets)(reason);
  // A cause that quotes a secret is left out.
  return new CodemodeError("upstream", masked, {}, masked === reason ? { cause: error } : {});
}

function reasonOf(error: unknown, attempt: Attempt): string {
  if (error instanceof AuthorizationServerMismatchError) {
    return "the server now names another issuer. If you expected that, run `codemode logout` for it first.";
  }
  const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : "";
  const reason = `${clip(messageOf(error), REASON_CHARS).replace(/\.$/, "")}${cause}.`;
  const metadata = attempt.discoveryState()?.authorizationServerMetadata;
  const cannotRegister = metadata && !metadata.registration_endpoint && !attempt.clientInformation();
  return cannotRegister || error instanceof RegistrationRejectedError
    ? `${reason} If the server has OAuth, register a client with it and put that in the entry's "oauth.clientId".`
    : error instanceof IssuerMismatchError
      ? `${reason} If you trust that issuer, put it in the entry's "oauth.issuer".`
      : reason;
}
