import { once } from "node:events";
import { createServer } from "node:http";
import { CodemodeError, messageOf } from "../../core/errors.ts";

/** Where the browser comes back to after a login. */
export interface Callback {
  url: string;
  /** The query of the first visit that carries our `state`. */
  visit: Promise<URLSearchParams>;
  close(): void;
}

export async function listenForCallback(state: string, fixedPort: number | undefined): Promise<Callback> {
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
  await once(server.listen(fixedPort ?? 0, "127.0.0.1"), "listening").catch((error: unknown) => {
    const advice = 'Free the port, or change the entry\'s "oauth.callbackPort".';
    throw new CodemodeError("os", `The login cannot listen for the browser (${messageOf(error)}). ${advice}`);
  });
  const address = server.address();
  // Clients with a fixed port were registered for other hosts, which all say "localhost".
  const host = fixedPort
    ? `localhost:${fixedPort}`
    : `127.0.0.1:${typeof address === "object" && address?.port}`;
  return { url: `http://${host}/callback`, visit, close: () => server.close().closeAllConnections() };
}

/** The query of a whole address, or of the part from "?" on. */
export function queryOf(address: string): URLSearchParams {
  return new URLSearchParams(address.slice(address.indexOf("?") + 1).split("#")[0]);
}
