import { CodemodeError } from "../../core/errors.ts";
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
    refuse(`"http.publicUrl" is not a URL. Write it as in https://codemode.example.com/mcp.`);
  const names = publicUrl ? [host, new URL(publicUrl).hostname] : [host];
  const exposed = names.find((name) => !isLoopback(name));
  if (exposed !== undefined && !hasAuthentication(http)) {
    const advice = `Set "http.tokens" or "http.jwt" (see docs/team.md), or stay on loopback.`;
    refuse(`Anyone who can reach ${exposed} could use your servers. ${advice}`);
  }

  const owners = new Map<string, string>();
  for (const [name, token] of Object.entries(tokens)) {
    if (!/^[!-~]+$/.test(token))
      refuse(`http.tokens.${name} cannot be sent in a header. Use ASCII, with no space or line break.`);
    if (owners.has(token))
      refuse(
        `http.tokens.${owners.get(token)} and http.tokens.${name} are the same. Give each caller their own.`,
      );
    owners.set(token, name);
  }

  if (jwt && !isSafeKeySource(jwt.jwksUrl ?? jwt.issuer))
    refuse(`The keys of "http.jwt" must come over HTTPS. Give "jwksUrl" an https:// URL.`);
  if (oidc && !jwt) refuse(`"http.oidc" signs people in at the issuer of "http.jwt". Set that too.`);
  if (approvers && !hasAuthentication(http))
    refuse(`"http.approvers" needs callers with names. Set "http.tokens" or "http.jwt".`);
}

function refuse(problem: string): never {
  throw new CodemodeError("config", problem);
}
