import { createServer, type Server } from "node:http";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { localhostAllowedHostnames, validateHostHeader } from "@modelcontextprotocol/server";
import type { RunStore } from "../../ledger/store.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { announceConsole } from "../../state/console-address.ts";
import { CONSOLE_PATH, listen } from "../http/address.ts";
import { Refusal } from "../http/refusal.ts";
import type { Visits } from "./api.ts";
import { consoleApp } from "./app.ts";
import { SignIns } from "./sign-ins.ts";

const HOST = "127.0.0.1";

export interface LocalConsole {
  server: Server;
  url: string;
  signIns: SignIns;
}

/** `codemode console`, to which the user's other gateways link. `showLink` is given each one-time link. */
export async function serveConsole(
  gateway: Gateway,
  stores: readonly RunStore[],
  port: number,
  showLink: (link: string) => void,
): Promise<Disposable> {
  const { server, url, signIns } = await listenLocally(gateway, stores, port);
  const withdraw = announceConsole(url);
  signIns.offerLinks(url, showLink);
  return {
    [Symbol.dispose]() {
      withdraw();
      server.close().closeAllConnections();
    },
  };
}

/** The single user's console, on loopback. */
export async function listenLocally(
  gateway: Gateway,
  stores: readonly RunStore[],
  port: number,
  visits?: Visits,
): Promise<LocalConsole> {
  const signIns = new SignIns(gateway);
  const app = consoleApp(gateway, stores, signIns, visits).get("/", (request) =>
    request.redirect(CONSOLE_PATH),
  );
  const listener = getRequestListener(
    (request, env) =>
      validateHostHeader(request.headers.get("host"), localhostAllowedHostnames()).ok
        ? app.fetch(request, env as HttpBindings)
        : new Refusal(
            403,
            `The console answers only to ${HOST} and localhost. Open its link as it was printed.`,
          ).response(),
    // The SDK's logins test for the global `Response`.
    { overrideGlobalObjects: false },
  );
  const server = createServer((incoming, outgoing) => void listener(incoming, outgoing));
  const url = `http://${HOST}:${await listen(server, HOST, port)}${CONSOLE_PATH}`;
  return { server, url, signIns };
}
