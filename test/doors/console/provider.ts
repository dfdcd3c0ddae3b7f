import type { IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { exportJWK, generateKeyPair, type JWTPayload, SignJWT } from "jose";
import Provider, { type ClientMetadata, type Configuration } from "oidc-provider";
import { serve } from "../../sources/mcp/web.ts";

const LOGIN_PAGE = `<!doctype html><form method="post"><label>Who are you? <input name="name"></label></form>`;
const CALLBACK = /^http:\/\/127\.0\.0\.1:\d+\/console\/callback$/;
export const CLIENT = { clientId: "the-console", clientSecret: "a secret: 100% +safe_" };

const { privateKey } = await generateKeyPair("RS256", { extractable: true });

export interface ProviderOptions extends Configuration {
  /** The end of the issuer's URL. */
  path?: string;
  client?: Partial<ClientMetadata>;
}

type Interception = (request: IncomingMessage, response: ServerResponse) => unknown;

/**
 * A real OpenID provider with no end-session endpoint, whose login page asks only for a name. It gives a person's
 * address only at userinfo, and has verified all but mallory's.
 */
export async function identityProvider({ path = "", client, ...configuration }: ProviderOptions = {}) {
  const mount = path.replace(/\/$/, "");
  /** By path. One that gives true has answered in the provider's place. */
  const intercepted = new Map<string, Interception>();
  const { origin } = await serve(async (request, response) => {
    const { pathname } = new URL(request.url!, origin);
    if (await intercepted.get(pathname)?.(request, response)) return;
    if (pathname.startsWith("/interaction/")) return logIn(provider, request, response);
    if (!pathname.startsWith(`${mount}/`)) return response.writeHead(404).end();
    Object.assign(request, { originalUrl: request.url, url: request.url!.slice(mount.length) });
    return provider.callback()(request, response);
  });
  const issuer = origin + path;
  const { clientId, clientSecret } = CLIENT;
  const provider: Provider = new Provider(issuer, {
    clients: [{ client_id: clientId, client_secret: clientSecret, redirect_uris: [origin], ...client }],
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: ["cookie-key"] },
    claims: { email: ["email", "email_verified"] },
    features: { devInteractions: { enabled: false }, rpInitiatedLogout: { enabled: false } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: sub !== "mallory" }),
    }),
    // Nobody is asked for their consent, as with an organization's own clients.
    async loadExistingGrant({ oidc }) {
      const grant = new provider.Grant({ clientId, accountId: oidc.session!.accountId });
      grant.addOIDCScope("openid profile email");
      await grant.save();
      return grant;
    },
    ...configuration,
  });
  // A gateway's port is not known before it has been told of its provider.
  provider.Client.prototype.redirectUriAllowed = (address) => CALLBACK.test(address);
  return {
    issuer,
    intercepted,
    http: { jwt: { issuer, audience: "codemode" }, oidc: CLIENT },
    /** A JWT as a host would send it. */
    sign: (claims: JWTPayload) =>
      new SignJWT({ iss: issuer, aud: "codemode", exp: Date.now() / 1000 + 600, ...claims })
        .setProtectedHeader({ alg: "RS256" })
        .sign(privateKey),
  };
}

async function logIn(provider: Provider, request: IncomingMessage, response: ServerResponse) {
  if (request.method === "GET")
    return response.writeHead(200, { "content-type": "text/html" }).end(LOGIN_PAGE);
  const accountId = new URLSearchParams(await text(request)).get("name");
  const result = accountId ? { login: { accountId } } : { error: "access_denied" };
  return provider.interactionFinished(request, response, result);
}

/** Goes through the provider's pages as a browser with these `cookies`, and gives the query that it comes back with. */
export async function loginAnswer(page: string, name: string, cookies = new Map<string, string>()) {
  let address = new URL(page);
  while (!address.pathname.endsWith("/console/callback")) {
    const { headers, status } = await fetch(address, {
      redirect: "manual",
      headers: { cookie: [...cookies.values()].join("; ") },
      ...(address.pathname.startsWith("/interaction/") && {
        method: "POST",
        body: new URLSearchParams({ name }),
      }),
    });
    for (const cookie of headers.getSetCookie()) cookies.set(cookie.split("=")[0]!, cookie.split(";")[0]!);
    if (!headers.has("location")) throw new Error(`${address.pathname} answered with status ${status}.`);
    address = new URL(headers.get("location")!, address);
  }
  return String(address.searchParams);
}
