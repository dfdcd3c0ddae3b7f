import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { OAuthSettings } from "../../core/config.ts";
import { causedBy } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";

/** Where the browser comes back to after a login. */
interface Callback {
  url: string;
  /** The query of the first visit that carries our `state`. */
  visit: Promise<URLSearchParams>;
  close(): void;
}

export async function listenForCallback(
  state: string,
  { callbackPort, redirectUri }: OAuthSettings = {},
): Promise<Callback> {
  const fixed = redirectUri === undefined ? undefined : new URL(redirectUri);
  // The browser ends on another machine's page then, whose address the user pastes.
  if (redirectUri && !/^http:\/\/(localhost|127\.0\.0\.1|\[::1\])[:/]/.test(fixed?.href ?? "")) {
    return { url: redirectUri, visit: new Promise(() => {}), close() {} };
  }
  const fixedPort = fixed ? Number(fixed.port || 80) : callbackPort;
  const server = createServer();
  const visit = new Promise<URLSearchParams>((resolve) => {
    server.on("request", (request, response) => {
      const query = queryOf(request.url ?? "");
      const isOurs = query.get("state") === state;
      response.writeHead(isOurs ? 200 : 400, { "content-type": "text/plain", connection: "close" });
      if (isOurs) response.end("You can close this page and go back to the terminal.", () => resolve(query));
      else response.end("This is not the login that codemode is waiting for.");
    });
  });
  await once(
    server.listen(fixedPort ?? 0, fixed?.hostname === "[::1]" ? "::1" : "127.0.0.1"),
    "listening",
  ).catch((error: unknown) => {
    const advice = 'Free the port, or change the entry\'s "oauth.callbackPort" or "oauth.redirectUri".';
    const message = `The login cannot listen for the browser (${messageOf(error)}). ${advice}`;
    throw causedBy(error, "os", message);
  });
  const { port } = server.address() as AddressInfo;
  // A client with a fixed port was registered for another MCP host, and those all redirect to "localhost".
  const url = redirectUri ?? `http://${fixedPort ? "localhost" : "127.0.0.1"}:${port}/callback`;
  return { url, visit, close: () => server.close().closeAllConnections() };
}

/** The query of a whole address, or of the part from "?" on. */
export function queryOf(address: string): URLSearchParams {
  return new URLSearchParams(address.slice(address.indexOf("?") + 1).split("#")[0]);
}
