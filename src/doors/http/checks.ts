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
  const problem =
    exposureProblem(host, http) ?? tokenProblem(http) ?? jwtProblem(http) ?? consoleProblem(http);
  if (problem) throw new CodemodeError("config", problem);
}

function exposureProblem(host: string, http: HttpSettings): string | undefined {
  const { publicUrl } = http;
  if (publicUrl !== undefined && !URL.canParse(publicUrl)) {
    return `"http.publicUrl" is not a URL. Write it as in https://codemode.example.com/mcp.`;
  }
  const exposed = [host, ...(publicUrl ? [new URL(publicUrl).hostname] : [])].find(
    (each) => !isLoopback(each),
  );
  if (exposed === undefined || hasAuthentication(http)) return undefined;
  return (
    `Anyone who can reach ${exposed} could use your servers. ` +
    `Set "http.tokens" or "http.jwt" (see docs/team.md), or stay on loopback.`
  );
}

function tokenProblem({ tokens }: HttpSettings): string | undefined {
  const owners = new Map<string, string>();
  for (const [name, token] of Object.entries(tokens)) {
    if (!/^[!-~]+$/.test(token)) {
      return `http.tokens.${name} cannot be sent in a header. Use ASCII, with no space or line break.`;
    }
    if (owners.has(token)) {
      return `http.tokens.${owners.get(token)} and http.tokens.${name} are the same. Give each caller their own.`;
    }
    owners.set(token, name);
  }
  return undefined;
}

function jwtProblem({ jwt }: HttpSettings): string | undefined {
  if (!jwt || isSafeKeySource(jwt.jwksUrl ?? jwt.issuer)) return undefined;
  return `The keys of "http.jwt" must come over HTTPS. Give "jwksUrl" an https:// URL.`;
}

function consoleProblem(http: HttpSettings): string | undefined {
  if (http.oidc && !http.jwt) return `"http.oidc" signs people in at the issuer of "http.jwt". Set that too.`;
  if (!http.approvers || hasAuthentication(http)) return undefined;
  return `"http.approvers" needs callers with names. Set "http.tokens" or "http.jwt".`;
}
