// The `http` settings that can never work. `serve --http` does not start with them. An edit can still bring them in,
// so the log, `doctor` and the console report the same list.
import { isLoopback } from "../platform/loopback.ts";
import { grouped } from "../platform/maps.ts";
import { hasAuthentication, type HttpSettings, isSendable } from "./settings.ts";

/** Each says its next step. */
export function httpFaults(http: HttpSettings): string[] {
  const { publicUrl, tokens, jwt, oidc, approvers } = http;
  const faults: string[] = [];
  if (publicUrl !== undefined && !URL.canParse(publicUrl))
    faults.push(`"http.publicUrl" is not a URL. Write it as in https://codemode.example.com/mcp.`);
  for (const [name, token] of Object.entries(tokens)) {
    if (!isSendable(token))
      faults.push(`http.tokens.${name} cannot be sent in a header. Use ASCII, with no space or line break.`);
  }
  const owners = grouped(Object.entries(tokens).map(([name, token]) => [token, `http.tokens.${name}`]));
  for (const names of owners.values()) {
    if (names.length > 1) faults.push(`${names.join(" and ")} are the same. Give each caller their own.`);
  }
  if (jwt && !isSafeKeySource(jwt.jwksUrl ?? jwt.issuer))
    faults.push(`The keys of "http.jwt" must come over HTTPS. Give "jwksUrl" an https:// URL.`);
  if (oidc && !jwt) faults.push(`"http.oidc" signs people in at the issuer of "http.jwt". Set that too.`);
  if (approvers && !hasAuthentication(http)) faults.push(needsNames("http.approvers"));
  return faults;
}

export function needsNames(setting: string): string {
  return `"${setting}" needs callers with names. Set "http.tokens" or "http.jwt".`;
}

/** Keys must come over HTTPS or loopback, because an attacker who replaces them can sign in as anyone. */
export function isSafeKeySource(url: string): boolean {
  if (!URL.canParse(url)) return false;
  const { protocol, hostname } = new URL(url);
  return protocol === "https:" || (protocol === "http:" && isLoopback(hostname));
}
