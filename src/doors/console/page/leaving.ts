import { session } from "./session.ts";

/** Tells the gateway when this page closes, so that it opens another for the next question. */
export function sayGoodbye(): void {
  if (!session()) return;
  const headers = { authorization: `Bearer ${session()}`, "content-type": "application/json" };
  // With `keepalive`, the browser still sends the request after the page has closed.
  fetch("console/api/leave", { method: "POST", headers, body: "{}", keepalive: true }).catch(() => {});
}
