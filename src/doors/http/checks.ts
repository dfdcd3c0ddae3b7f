import { configError } from "../../core/errors.ts";
import { hasAuthentication, type HttpSettings } from "../../core/settings.ts";
import { isLoopback } from "./address.ts";

/** Keys must come over HTTPS or loopback, because an attacker who replaces them can sign in as anyone. */
export function isSafeKeySource(url: string): boolean {
  if (!URL.canParse(url)) return false;
  const { protocol, hostname } = new URL(url);
  return protocol === "https:" || (protocol === "http:" && isLoopback(hostname));
}

/** Throws where listening on `host` with these settings would be unsafe, or could never work. */
export function assertServable(host: string, http: HttpSettings): void {
  const { publicUrl, tokens, jwt, oidc, approvers } = http;
  if (publicUrl !== undefined && !URL.canParse(publicUrl))
    throw configError(`"http.publicUrl" is not a URL. Write it as in https://codemode.example.com/mcp.`);
  const names = publicUrl ? [host, new URL(publicUrl).hostname] : [host];
  const exposed = names.find((name) => !isLoopback(name));
  if (exposed !== undefined && !hasAuthentication(http)) {
    const advice = `Set "http.tokens" or "http.jwt" (see docs/team.md), or stay on loopback.`;
    throw configError(`Anyone who can reach ${exposed} could use your servers. ${advice}`);
  }

  const owners = new Map<string, string>();
  for (const [name, token] of Object.entries(tokens)) {
    if (!/^[!-~]+$/.test(token))
      throw configError(
        `http.tokens.${name} cannot be sent in a header. Use ASCII, with no space or line break.`,
      );
    if (owners.has(token))
      throw configError(
        `http.tokens.${owners.get(token)} and http.tokens.${name} are the same. Give each caller their own.`,
      );
    owners.set(token, name);
  }

  if (jwt && !isSafeKeySource(jwt.jwksUrl ?? jwt.issuer))
    throw configError(`The keys of "http.jwt" must come over HTTPS. Give "jwksUrl" an https:// URL.`);
  if (oidc && !jwt)
    throw configError(`"http.oidc" signs people in at the issuer of "http.jwt". Set that too.`);
  if (approvers && !hasAuthentication(http))
    throw configError(`"http.approvers" needs callers with names. Set "http.tokens" or "http.jwt".`);
}
