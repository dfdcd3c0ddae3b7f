// The console shows text that scripts and servers wrote, to a person who can approve writes. So the page may run only
// its own script, may not turn text into markup, may not be framed, and takes requests only from its own origin.
import { readFile } from "node:fs/promises";
import { Hono } from "hono";
import { CodemodeError } from "../../core/errors.ts";
import { distFile } from "../../platform/paths.ts";
import type { RunStore } from "../../ledger/store.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { Refusal } from "../http/refusal.ts";
import { CONSOLE_PATH, consoleUrlOf } from "../http/address.ts";
import { type ConsoleEnv, consoleApi, type Visits } from "./api.ts";
import type { SignIns } from "./sign-ins.ts";

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};
const FILES = [
  ["", "index.html", "text/html"],
  ["/main.js", "main.js", "text/javascript"],
  ["/main.css", "main.css", "text/css"],
  ["/icon.svg", "icon.svg", "image/svg+xml"],
] as const;
const STATUS_OF: Partial<Record<CodemodeError["code"], number>> = { usage: 400, upstream: 502 };

/** Whoever serves it must have checked the Host header. */
export function consoleApp(
  gateway: Gateway,
  stores: readonly RunStore[],
  signIns: SignIns,
  visits?: Visits,
): Hono<ConsoleEnv> {
  const app = new Hono<ConsoleEnv>();
  app.use(async (request, next) => {
    for (const [name, value] of Object.entries(HEADERS)) request.env.outgoing.setHeader(name, value);
    const { host, origin } = request.req.header();
    const consoleUrl = consoleUrlOf(`http://${host}`, signIns.isServed ? gateway.settings.http : {});
    // Behind a proxy that ends TLS, the scheme differs.
    if (
      origin !== undefined &&
      ![`http://${host}`, `https://${host}`, new URL(consoleUrl).origin].includes(origin)
    )
      throw new Refusal(403, "Only the console's own page may use it. Open the console itself.");
    request.set("callbackUrl", `${consoleUrl}/callback`);
    return next();
  });
  for (const [path, file, type] of FILES) {
    const headers = { "content-type": `${type}; charset=utf-8` };
    app.get(
      CONSOLE_PATH + path,
      async () => new Response(await readFile(distFile(`console/${file}`)), { headers }),
    );
  }
  app.get(`${CONSOLE_PATH}/`, (request) => request.redirect(`..${CONSOLE_PATH}`));
  // A provider sends the browser here. The page, which knows who is signed in, passes the answer on.
  app.get(`${CONSOLE_PATH}/callback`, (request) =>
    request.redirect(`..${CONSOLE_PATH}#/callback${new URL(request.req.url).search}`),
  );
  app.route(`${CONSOLE_PATH}/api`, consoleApi(gateway, stores, signIns, visits));
  app.notFound(() =>
    new Refusal(404, `Nothing is at this path. The console is at ${CONSOLE_PATH}.`).response(),
  );
  app.onError((error) => {
    if (error instanceof Refusal) return error.response();
    if (error instanceof CodemodeError)
      return new Refusal(STATUS_OF[error.code] ?? 503, error.message).response();
    gateway.log("error", `The console failed on a request: ${error.stack}`);
    return new Refusal(500, "The gateway failed on this request. Its log has the cause.").response();
  });
  return app;
}
