import type { ServerResponse } from "node:http";
import { exportJWK, generateKeyPair } from "jose";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { configFrom } from "../../../src/config/load.ts";
import { CodemodeError } from "../../../src/core/errors.ts";
import { OidcSignIn } from "../../../src/doors/console/oidc.ts";
import type { Identities } from "../../../src/doors/http/identity.ts";
import { JwtVerifier } from "../../../src/doors/http/jwt.ts";
import { SqlVault } from "../../../src/ledger/sql/vault.ts";
import { sendJson } from "../../sources/mcp/web.ts";
import { tempFolder } from "../../support/folders.ts";
import { bearer, PING, send, startInProcess, tokensOf } from "../http/team.ts";
import { consoleClient, consoleOf, signIn } from "./client.ts";
import { CLIENT, identityProvider, loginAnswer, type ProviderOptions } from "./provider.ts";

const DISCOVERY = "/.well-known/openid-configuration";
const BY_EMAIL = { callerClaim: "email" };

const provider = await identityProvider();
const metadata: object = await (await fetch(provider.issuer + DISCOVERY)).json().then(Object);
const logged: string[] = [];
const folder = tempFolder();
const { url, gateway } = await startInProcess(
  { http: provider.http },
  { gatewayLog: (level, message) => ["warning", "error"].includes(level) && logged.push(message) },
);
const stranger = consoleClient(consoleOf(url));
afterEach(() => provider.intercepted.clear());

let uses = 0;
/** Each use has an audience of its own, so the gateway has cached nothing of the provider. */
async function use({ issuer }: { issuer: string }, more: object = {}, oidc: object = CLIENT) {
  const jwt = { issuer, audience: `codemode-${++uses}`, ...more };
  gateway.configure(await configFrom({ codemode: { http: { jwt, oidc, tokens: tokensOf("ci") } } }, folder));
  logged.length = 0;
  return jwt;
}

async function nameOf(session: string): Promise<string> {
  return (await consoleClient(consoleOf(url), session)("session")).name;
}

async function signInAs(name: string, change: object = {}): Promise<string> {
  const { page, begun } = await stranger("sign-in/begin", {});
  const query = await loginAnswer(page, name);
  return nameOf(await stranger("sign-in/complete", { begun: { ...begun, ...change }, query }));
}

function answerAt(path: string, body: object): void {
  provider.intercepted.set(path, (_, response) => (sendJson(response, 200, body), true));
}

async function expectTold(attempt: Promise<unknown>, visitor: RegExp, ...operator: string[]): Promise<void> {
  const message = await attempt.then(String, (error: Error) => error.message);
  expect(message).toMatch(visitor);
  expect(message).not.toMatch(/http\.|127\.0\.0\.1|callerClaim|clientId/);
  expect(logged).toHaveLength(1);
  for (const part of operator) expect(logged[0]).toContain(part);
  expect(logged[0]).not.toContain(CLIENT.clientSecret);
}

describe("signing in", () => {
  const only = (method: "none" | "client_secret_basic" | "client_secret_post"): ProviderOptions => ({
    clientAuthMethods: [method],
    client: { token_endpoint_auth_method: method },
  });
  test.each<[string, ProviderOptions, object?]>([
    ["a public client", only("none"), { clientId: CLIENT.clientId }],
    ["a secret in a header", only("client_secret_basic")],
    ["a secret in the body", only("client_secret_post")],
    ["an issuer with a path", { path: "/realms/team" }],
    ["an issuer that ends in a slash", { path: "/" }],
    ["an issuer with a path that ends in a slash", { path: "/team/" }],
  ])("works with %s", async (_, options, oidc) => {
    await use(await identityProvider(options), {}, oidc);
    expect(await signInAs("grace")).toBe("grace");
  });

  test("sends a client's id as it is, for a provider that does not decode it", async () => {
    await use(provider);
    let sent = "";
    provider.intercepted.set("/token", ({ headers }) => void (sent = headers.authorization!));
    await signInAs("grace");
    expect(atob(sent.replace("Basic ", ""))).toMatch(/^the-console:/);
  });

  test("works with only an OAuth server's metadata, and with keys from jwksUrl", async () => {
    await use(provider, { jwksUrl: `${provider.issuer}/other-keys` });
    answerAt("/other-keys", Object(await (await fetch(`${provider.issuer}/jwks`)).json()));
    answerAt("/jwks", { keys: [] });
    answerAt("/.well-known/oauth-authorization-server", metadata);
    provider.intercepted.set(DISCOVERY, (_, response) => response.writeHead(500).end());
    expect(await signInAs("grace")).toBe("grace");
  });

  test("stores nothing at its start, and another gateway can complete it, once", async () => {
    const other = await startInProcess({ http: { ...provider.http, publicUrl: url } });
    await use(provider);
    const { page, begun } = await consoleClient(consoleOf(other.url))("sign-in/begin", {});
    const before = await gateway.store.vault.keys("sign-in");
    await stranger("sign-in/begin", {});
    expect(await gateway.store.vault.keys("sign-in")).toEqual(before);
    const answer = { begun, query: await loginAnswer(page, "grace") };
    expect(await nameOf(await stranger("sign-in/complete", answer))).toBe("grace");
    await expectTold(stranger("sign-in/complete", answer), /Try again/, "invalid_grant");
  });

  test.each([
    ["verifier", "invalid_grant"],
    ["nonce", "nonce"],
  ])("fails with another sign-in's %s", async (part, cause) => {
    await use(provider);
    await expectTold(signInAs("grace", { [part]: "x".repeat(43) }), /^502/, cause);
  });

  test.each([{ state: "another" }, { verifier: "" }, { nonce: 1 }])("fails with %o", async (change) => {
    await use(provider);
    await expect(signInAs("grace", change)).rejects.toThrow("401 This sign-in was not begun here");
  });

  test("fails if the provider's keys did not sign the ID token", async () => {
    await use(provider);
    answerAt("/jwks", { keys: [await exportJWK((await generateKeyPair("RS256")).publicKey)] });
    await expectTold(signInAs("grace"), /^502/, "no applicable key", '"http.jwt.jwksUrl"');
  });

  test("cannot take the name of a named token", async () => {
    const { audience: aud } = await use(provider);
    await expectTold(signInAs("ci"), /^403 Another caller/, '"http.tokens"');
    logged.length = 0;
    const pasted = stranger("sign-in/token", { token: await provider.sign({ aud, sub: "ci" }) });
    await expectTold(pasted, /^403 Another caller/, '"http.tokens"');
  });

  test.each(["Bearer token-of-ci", " bearer  token-of-ci\n"])(
    "takes a token that is pasted as %j",
    async (token) => {
      await use(provider);
      expect(await nameOf(await stranger("sign-in/token", { token }))).toBe("ci");
    },
  );

  test("after a sign-out, has Google ask which account to use, and takes its earlier login", async () => {
    const issuer = "https://accounts.google.com";
    const jwt = await use({ issuer }, { jwksUrl: `${provider.issuer}/jwks` });
    // Only the name is Google's. Every address is the local provider's, and discovery is not used.
    const jwts = Object.assign(new JwtVerifier(jwt, gateway.log), {
      metadata: async () => ({ ...metadata, issuer }),
    });
    const anyName = { admit: async (name: string) => name } as unknown as Identities;
    const attempt = new OidcSignIn(gateway, anyName, jwts, CLIENT);
    const callback = `${consoleOf(url)}/callback`;
    expect(new URL((await attempt.begin(callback, false)).page).searchParams.has("prompt")).toBe(false);

    const { page, begun } = await attempt.begin(callback, true);
    const asked = new URL(page).searchParams;
    expect(asked.get("prompt")).toBe("select_account");
    expect(asked.has("max_age")).toBe(false);
    const iat = Math.floor(Date.now() / 1000);
    const claims = {
      iss: issuer,
      aud: CLIENT.clientId,
      sub: "grace",
      nonce: begun.nonce,
      iat,
      auth_time: iat - 3600,
    };
    answerAt("/token", { id_token: await provider.sign(claims), access_token: "a", token_type: "Bearer" });
    const query = new URLSearchParams({ code: "c", state: begun.state, iss: issuer });
    expect(await attempt.complete(new URL(`${callback}?${query}`), { ...begun })).toBe("grace");
  });

  test("fails if the operator changes the provider's settings meanwhile", async () => {
    await use(provider);
    provider.intercepted.set("/token", () => use(provider).then(() => false));
    await expect(signInAs("grace")).rejects.toThrow("settings changed");
  });

  test("takes a host's JWT until it expires", async () => {
    const { audience: aud } = await use(provider);
    const paste = async (claims: object) =>
      stranger("sign-in/token", { token: await provider.sign({ aud, sub: "alan", ...claims }) });
    expect(await nameOf(await paste({}))).toBe("alan");
    await expect(paste({ exp: Date.now() / 1000 - 1 })).rejects.toThrow("it has expired");
  });

  test("after a sign-out, fails if the provider lets the last person in without asking", async () => {
    await use(provider);
    const cookies = new Map<string, string>();
    const visit = async (change: (page: URL) => void = () => {}) => {
      const { page, begun } = await stranger("sign-in/begin", { mustAsk: true });
      const address = new URL(page);
      change(address);
      const query = await loginAnswer(address.href, "grace", cookies);
      return nameOf(await stranger("sign-in/complete", { begun, query }));
    };
    expect(await visit()).toBe("grace");
    vi.setSystemTime(Date.now() + 60_000);
    onTestFinished(() => void vi.useRealTimers());
    const unasked = visit((page) => page.searchParams.delete("prompt"));
    await expectTold(unasked, /^403 .* did not ask who you are/, "prompt=login");
    expect(await visit()).toBe("grace");
  });
});

test("a sign-out fails while the store cannot record it, and the sign-in stays", async () => {
  await use(provider);
  const ci = await signIn(url, "ci");
  vi.spyOn(SqlVault.prototype, "take").mockRejectedValueOnce(new CodemodeError("store", "It is down."));
  await expect(ci("sign-out", {})).rejects.toThrow("503 It is down.");
  expect((await ci("session")).name).toBe("ci");
  await ci("sign-out", {});
  await expect(ci("session")).rejects.toThrow(/^401/);
  await expect(ci("sign-out", {})).resolves.toEqual({});
});

describe("an address as the caller's name", () => {
  test.each([
    ["only at userinfo", true],
    ["in the ID token", false],
  ])("is taken %s, unless it is not verified", async (_, conformIdTokenClaims) => {
    await use(await identityProvider({ conformIdTokenClaims }), BY_EMAIL);
    expect(await signInAs("grace")).toBe("grace@example.com");
    await expect(signInAs("mallory")).rejects.toThrow(/^403 .* has not verified your address/);
  });

  test("is refused where only userinfo says that it is not verified", async () => {
    const thin = await identityProvider({
      conformIdTokenClaims: false,
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: (place) => ({
          sub,
          email: "boss@example.com",
          ...(place === "userinfo" && { email_verified: false }),
        }),
      }),
    });
    await use(thin, BY_EMAIL);
    await expect(signInAs("mallory")).rejects.toThrow("has not verified");
  });

  test("is not taken from userinfo about someone else", async () => {
    await use(provider, BY_EMAIL);
    answerAt("/me", { sub: "alan", email: "alan@example.com" });
    await expectTold(signInAs("grace"), /^502/, "userinfo");
  });

  test("a claim that the provider never gives is the operator's to mend", async () => {
    await use(provider, { callerClaim: "badge" });
    await expectTold(signInAs("grace"), /^403 .*operator/, '"http.jwt.callerClaim"');
  });

  const email = "ada@example.com";
  test.each<[string, object, number]>([
    ["email", { email, email_verified: true }, 200],
    ["email", { email }, 200],
    ["email", { email, email_verified: false }, 403],
    ["email", { email, email_verified: "false" }, 403],
    ["email", { email, xms_edov: false }, 403],
    ["phone_number", { phone_number: "+15550100", phone_number_verified: false }, 403],
    ["preferred_username", { preferred_username: email, email, email_verified: false }, 403],
    ["preferred_username", { preferred_username: "ada", email, email_verified: false }, 200],
    ["sub", { sub: email, email, email_verified: false }, 200],
  ])("by %s, a host's JWT with %o gets %i", async (callerClaim, claims, status) => {
    const { audience: aud } = await use(provider, { callerClaim });
    expect((await send(url, bearer(await provider.sign({ aud, ...claims })), PING)).status).toBe(status);
  });
});

describe("a provider that fails", () => {
  const FAULTS: [string, (response: ServerResponse) => unknown, RegExp][] = [
    ["answers 500", (response) => response.writeHead(500).end("Oops"), /status 500/],
    ["hangs", () => runOutTime(), /timeout|timed out/],
    ["hangs up", (response) => response.destroy(), /did not answer/],
    [
      "gives HTML",
      (response) => response.writeHead(200, { "content-type": "text/html" }).end("<html>"),
      /text\/html|not valid JSON/,
    ],
    [
      "refuses",
      (response) => sendJson(response, 403, { error: "no_entry", error_description: CLIENT.clientSecret }),
      /no_entry|status 403/,
    ],
  ];
  const deadlines: AbortController[] = [];
  const runOutTime = () => deadlines.at(-1)!.abort(new DOMException("It timed out", "TimeoutError"));

  describe.each([
    [DISCOVERY, '"http.jwt.issuer"'],
    ["/token", '"http.oidc.clientSecret"'],
    ["/jwks", '"http.jwt.jwksUrl"'],
    ["/me", '"http.jwt.callerClaim"'],
  ])("at %s", (path, setting) => {
    test.each(FAULTS)("%s: the visitor and the operator each hear their part", async (_, fail, cause) => {
      const spy = vi
        .spyOn(AbortSignal, "timeout")
        .mockImplementation(() => deadlines[deadlines.push(new AbortController()) - 1]!.signal);
      onTestFinished(() => spy.mockRestore());
      await use(provider, BY_EMAIL);
      provider.intercepted.set(path, (_request, response) => (fail(response), true));
      await expectTold(signInAs("grace"), /^50[23] .*identity provider.*Try again/, setting);
      expect(logged[0]).toMatch(cause);
    });
  });

  test("at its login page", async () => {
    await use(provider);
    await expectTold(signInAs(""), /^401 .* did not let you in/, "access_denied");
  });

  test("on a wrong secret", async () => {
    await use(provider, {}, { ...CLIENT, clientSecret: "wrong" });
    await expectTold(signInAs("grace"), /^502/, "invalid_client", '"http.oidc.clientSecret"');
  });

  test("by having another issuer", async () => {
    await use({ issuer: `${provider.issuer}/` });
    await expectTold(signInAs("grace"), /^502/, `has the issuer "${provider.issuer}"`);
  });

  test.each(["authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint"])(
    "by naming its %s with neither HTTPS nor a loopback name",
    async (field) => {
      await use(provider, BY_EMAIL);
      // This address reaches the provider too, but is not one of the names that count as loopback.
      const address = Object(metadata)[field].replace("127.0.0.1", "[::ffff:127.0.0.1]");
      answerAt(DISCOVERY, { ...metadata, [field]: address });
      await expectTold(signInAs("grace"), /^50[23]/, "https://");
    },
  );
});
