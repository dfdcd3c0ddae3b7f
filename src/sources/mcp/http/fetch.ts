import { type Fetch, proxiedFetch } from "../../../platform/fetch.ts";
import { CookieJar } from "../../auth/cookies.ts";
import type { Credentials } from "../../auth/credentials.ts";
import { DeliveryError } from "../../delivery-error.ts";

/** `fetch` with one MCP server's credentials and cookies. A refusal of the credentials is an error. */
export function serverFetch(credentials: Credentials, isSse: boolean): Fetch {
  const cookies = new CookieJar();
  return async (url, init = {}) => {
    let last: Response | undefined;
    const { answer, refusal } = await credentials.authorize(async (headers) => {
      await last?.body?.cancel();
      for (const [name, value] of new Headers(init.headers)) headers.set(name, value);
      cookies.addTo(headers, url);
      last = await proxiedFetch(url, { ...init, headers });
      cookies.keep(last.headers, url);
      return last;
    });
    if (!refusal) return answer;
    await answer.body?.cancel();
    // The GET stream for list changes is optional, and the scopes that it asks for may differ from those of calls.
    if (refusal.challenge && (init.method !== "GET" || isSse))
      await credentials.noteChallenge(refusal.challenge);
    throw new DeliveryError(refusal.advice, { status: answer.status, mayHaveRun: false });
  };
}
