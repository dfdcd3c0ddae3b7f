import { createHash, randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { json, text } from "node:stream/consumers";
import { LegacyServer, sendJson, serve } from "../mcp/web.ts";

/** An MCP server behind OAuth, and its authorization server, whose refresh tokens work once. */
export async function protectedServer() {
  const mcp = new LegacyServer();
  const codes = new Map<string, URLSearchParams>();
  const state = {
    /** Token to scope. */
    accessTokens: new Map<string, string>(),
    refreshTokens: new Map<string, string>(),
    refreshes: 0,
    neededScope: "read",
    lifetimeSeconds: 3600,
    registration: "open" as "open" | "refused" | "absent",
    issuerHeaders: [] as object[],
    /** Runs before a refresh is answered. A status fails the refresh. */
    onRefresh: async (): Promise<number | void> => {},
    onRefusal: () => {},
  };

  function grant(response: ServerResponse, scope: string | null | undefined) {
    if (!scope) return sendJson(response, 400, { error: "invalid_grant" });
    const tokens = { access_token: randomUUID(), refresh_token: randomUUID() };
    state.accessTokens.set(tokens.access_token, scope);
    state.refreshTokens.set(tokens.refresh_token, scope);
    sendJson(response, 200, { ...tokens, token_type: "Bearer", expires_in: state.lifetimeSeconds });
  }

  async function token(request: IncomingMessage, response: ServerResponse) {
    const form = new URLSearchParams(await text(request));
    if (form.get("grant_type") === "authorization_code") {
      const asked = codes.get(form.get("code")!);
      const challenge = createHash("sha256").update(form.get("code_verifier")!).digest("base64url");
      return grant(response, asked?.get("code_challenge") === challenge ? asked.get("scope") : undefined);
    }
    state.refreshes++;
    const status = await state.onRefresh();
    if (status) return response.writeHead(status).end("busy");
    const scope = state.refreshTokens.get(form.get("refresh_token")!);
    state.refreshTokens.delete(form.get("refresh_token")!);
    return grant(response, scope);
  }

  const { origin: issuer } = await serve(async (request, response) => {
    state.issuerHeaders.push(request.headers);
    const { pathname, searchParams } = new URL(request.url!, issuer);
    if (pathname === "/token") return token(request, response);
    if (pathname === "/register" && state.registration === "refused") return sendJson(response, 403, {});
    if (pathname === "/register")
      return sendJson(response, 201, { ...((await json(request)) as object), client_id: "us" });
    if (pathname === "/authorize") {
      const code = randomUUID();
      codes.set(code, searchParams);
      const query = new URLSearchParams({ code, state: searchParams.get("state")!, iss: issuer });
      return response.writeHead(302, { location: `${searchParams.get("redirect_uri")}?${query}` }).end();
    }
    return sendJson(response, 200, {
      issuer,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      registration_endpoint: state.registration === "absent" ? undefined : `${issuer}/register`,
      response_types_supported: ["code"],
    });
  });

  const { origin } = await serve((request, response) => {
    if (request.url === "/about")
      return sendJson(response, 200, { resource: origin, authorization_servers: [issuer] });
    const scope = state.accessTokens.get(request.headers.authorization?.replace("Bearer ", "") ?? "");
    if (scope?.split(" ").includes(state.neededScope)) return mcp.handle(request, response);
    if (request.method === "POST") state.onRefusal();
    const error = scope ? "insufficient_scope" : "invalid_token";
    const challenge = `Bearer error="${error}", scope="${state.neededScope}", resource_metadata="${origin}/about"`;
    return response.writeHead(scope ? 403 : 401, { "www-authenticate": challenge }).end();
  });
  return Object.assign(state, { url: `${origin}/mcp`, mcp });
}

/** The address to which the login page sends a browser back. */
export async function returnAddress(page: URL | string): Promise<string> {
  return (await fetch(page, { redirect: "manual" })).headers.get("location")!;
}
