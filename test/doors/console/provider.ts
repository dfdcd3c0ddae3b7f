import { createHash, randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { sendJson, serve } from "../../sources/mcp/web.ts";

/** An OpenID Connect provider at which whoever comes is `state.claims.sub`. */
export async function identityProvider() {
  const keys = await generateKeyPair("ES256");
  const codes = new Map<string, URLSearchParams>();
  const state = { claims: { sub: "grace" } as Record<string, unknown> };
  const sign = (claims: object) =>
    new SignJWT({ iss: issuer, exp: Date.now() / 1000 + 600, ...claims })
      .setProtectedHeader({ alg: "ES256" })
      .sign(keys.privateKey);
  const { origin: issuer } = await serve(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, issuer);
    if (pathname === "/keys") return sendJson(response, 200, { keys: [await exportJWK(keys.publicKey)] });
    if (pathname === "/authorize") {
      const query = new URLSearchParams({ code: randomUUID(), state: searchParams.get("state")! });
      codes.set(query.get("code")!, searchParams);
      return response.writeHead(302, { location: `${searchParams.get("redirect_uri")}?${query}` }).end();
    }
    // One broken well-known address must not spoil the other.
    if (pathname.includes("oauth-authorization-server")) return response.writeHead(500).end();
    if (pathname !== "/token") {
      const pages = {
        jwks_uri: `${issuer}/keys`,
        authorization_endpoint: `${issuer}/authorize`,
        token_endpoint: `${issuer}/token`,
      };
      return sendJson(response, 200, { issuer, ...pages });
    }
    const form = new URLSearchParams(await text(request));
    const asked = codes.get(form.get("code")!);
    const isProven =
      asked?.get("code_challenge") ===
        createHash("sha256").update(form.get("code_verifier")!).digest("base64url") &&
      request.headers.authorization === `Basic ${btoa("console:client-secret")}`;
    if (!isProven) return sendJson(response, 400, { error: "invalid_grant" });
    return sendJson(response, 200, {
      id_token: await sign({ aud: "console", nonce: asked!.get("nonce"), ...state.claims }),
    });
  });
  const http = {
    jwt: { issuer, audience: "codemode" },
    oidc: { clientId: "console", clientSecret: "client-secret" },
  };
  return Object.assign(state, { http, sign });
}
