import { discoverOAuthServerInfo } from "@modelcontextprotocol/client";
import { exportJWK, generateKeyPair, type JWTPayload, SignJWT, UnsecuredJWT } from "jose";
import { beforeAll, expect, test } from "vitest";
import { sendJson, serve } from "../../sources/mcp/web.ts";
import { bearer, eventually, join, PING, send, startInProcess, tokensOf } from "./team.ts";

const keys = await generateKeyPair("ES256");
const strangersKeys = await generateKeyPair("ES256");
const audience = "codemode";
let issuer: string;
let isProviderDown = false;
let team: Awaited<ReturnType<typeof startInProcess>>;

const now = () => Math.floor(Date.now() / 1000);
const claims = (more: JWTPayload = {}) => ({
  iss: issuer,
  aud: audience,
  sub: "ada",
  exp: now() + 600,
  ...more,
});
const sign = (more?: JWTPayload, key = keys.privateKey, kid = "first") =>
  new SignJWT(claims(more)).setProtectedHeader({ alg: "ES256", kid }).sign(key);
const ping = async (token: string | Promise<string>, url = team.url) => send(url, bearer(await token), PING);

beforeAll(async () => {
  const jwks = { keys: [{ ...(await exportJWK(keys.publicKey)), kid: "first" }] };
  const { origin } = await serve((request, response) => {
    if (isProviderDown) return sendJson(response, 503, {});
    if (request.url === "/keys") return sendJson(response, 200, jwks);
    if (request.url !== "/team/.well-known/openid-configuration") return sendJson(response, 404, {});
    sendJson(response, 200, {
      issuer,
      jwks_uri: `${origin}/keys`,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      response_types_supported: ["code"],
      subject_types_supported: ["public"],
      id_token_signing_alg_values_supported: ["ES256"],
    });
  });
  issuer = `${origin}/team`;
  const http = {
    jwt: { issuer, audience },
    tokens: tokensOf("ci"),
    policies: { ada: { deny: ["host.secret"] } },
  };
  team = await startInProcess({ http }, { tools: { secret: () => 1 } });
});

test("a host finds the provider from the gateway's URL, or from its 401", async () => {
  const found = await discoverOAuthServerInfo(team.url);
  expect(found.resourceMetadata?.resource).toBe(team.url);
  expect(found.authorizationServerMetadata?.issuer).toBe(issuer);

  const { headers } = await send(team.url, {}, PING);
  const [, metadataUrl = ""] = /resource_metadata="(.*?)"/.exec(headers["www-authenticate"]!) ?? [];
  expect(JSON.parse((await send(metadataUrl)).text)).toEqual(found.resourceMetadata);
});

test.each(["legacy", "modern"] as const)("a %s host is the caller that its token names", async (era) => {
  const described = async (token: string) =>
    (await (await join(team.url, undefined, { era, token })).client.listTools()).tools[0].description;
  expect(await described(await sign({ sub: "ada" }))).not.toContain("secret");
  expect(await described(await sign({ sub: "bob" }))).toContain("secret");
  expect(await described("token-of-ci")).toContain("secret");
});

test.each<[string, () => string | Promise<string>, string]>([
  ["has expired", () => sign({ exp: now() - 60 }), "expired"],
  ["never expires", () => sign({ exp: undefined }), "exp"],
  ["is not valid yet", () => sign({ nbf: now() + 300 }), "nbf"],
  ["is for another audience", () => sign({ aud: "other" }), "aud"],
  ["is from another issuer", () => sign({ iss: `${issuer}2` }), "iss"],
  ["names nobody", () => sign({ sub: "" }), "to name the caller"],
  ["has another's signature", () => sign({}, strangersKeys.privateKey), "signature"],
  ["names an unknown key", () => sign({}, strangersKeys.privateKey, "second"), "no applicable key"],
  ["is unsigned", () => new UnsecuredJWT(claims()).encode(), "alg"],
  [
    "has a shared secret",
    () => new SignJWT(claims()).setProtectedHeader({ alg: "HS256" }).sign(new Uint8Array(32)),
    "alg",
  ],
  ["is no JWT", () => "token.of.nobody", "nvalid"],
])("a token that %s gets 401", async (_, make, reason) => {
  const { status, headers, text } = await ping(make());
  expect([status, text]).toEqual([401, expect.stringContaining(reason)]);
  expect(headers["www-authenticate"]).toContain('error="invalid_token"');
});

test("a JWT cannot take the name of a named token", async () => {
  expect((await ping(sign({ sub: "ci" }))).status).toBe(403);
});

test("the keys, the naming claim and the public URL can be set, and an outage of the provider passes", async () => {
  const jwt = { issuer: "urn:team", audience, jwksUrl: new URL("/keys", issuer).href, callerClaim: "email" };
  const { url, gateway } = await startInProcess({ http: { jwt, publicUrl: "https://example.com/a/mcp" } });
  const token = sign({ iss: "urn:team", email: "ada@example.com" });
  isProviderDown = true;
  expect((await ping(token, url)).status).toBe(503);
  expect((await ping(sign())).status).toBe(200);
  isProviderDown = false;
  await eventually(async () => expect((await ping(token, url)).status).toBe(200));

  expect(gateway.executor.callers.map(({ name }) => name)).toEqual(["ada@example.com"]);
  expect((await send(url, {}, PING)).headers["www-authenticate"]).toContain(
    'resource_metadata="https://example.com/.well-known/oauth-protected-resource/a/mcp"',
  );
});
