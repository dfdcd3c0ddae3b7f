// Any number of callers with JWTs. Free of vitest, since a benchmark uses it too.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { consoleClient, type ConsoleClient, consoleOf } from "../console/client.ts";

/** An identity provider on loopback. `jwt` is the gateway's setting for it. */
export async function startIssuer() {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const keys = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const server = createServer((_request, response) => response.end(keys));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const jwksUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/keys`;
  const jwt = { issuer: "urn:team", audience: "codemode", jwksUrl };
  const tokenOf = (name: string): Promise<string> =>
    new SignJWT({ iss: jwt.issuer, aud: jwt.audience, sub: name })
      .setExpirationTime("1h")
      .setProtectedHeader({ alg: "ES256" })
      .sign(privateKey);
  return { jwt, tokenOf };
}

export function headersFor(token: string): Record<string, string> {
  const accept = "application/json, text/event-stream";
  return { authorization: `Bearer ${token}`, "content-type": "application/json", accept };
}

/** One MCP request, which costs far less than a client. Gives the reply's text. */
export async function ask(url: string, token: string, method: string, params: object = {}): Promise<string> {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  const response = await fetch(url, { method: "POST", headers: headersFor(token), body });
  const text = await response.text();
  if (!response.ok || !text.includes('"result"') || text.includes('"isError":true')) throw new Error(text);
  return text;
}

/** Signs in to the console, enters a key for `server`, and has the gateway connect with it. */
export async function connectAccount(url: string, token: string, server: string): Promise<ConsoleClient> {
  const page = consoleClient(consoleOf(url), await consoleClient(consoleOf(url))("sign-in/token", { token }));
  await page("accounts/values", { server, values: { KEY: "a key of the caller's own" } });
  await page("sources/check", { server });
  return page;
}
