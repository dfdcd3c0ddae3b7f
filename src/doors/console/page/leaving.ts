import { session } from "./session.ts";

/** A gateway that has opened this page then knows to open another for the next question. */
export function sayGoodbye(): void {
  if (!session()) return;
  const headers = { authorization: `Bearer ${session()}`, "content-type": "application/json" };
  // Only such a request outlasts its page.
  fetch("console/api/leave", { method: "POST", headers, body: "{}", keepalive: true }).catch(() => {});
}
