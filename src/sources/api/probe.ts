// Tries an API without calling any of its operations, since even a GET may act. GraphQL is asked for `__typename`,
// which runs none of the API's own code. Any other API gets a HEAD at its base address. No redirect is followed.
import type { ApiConfig } from "../../core/config.ts";
import type { UseOutcome } from "../../core/health.ts";
import { jsonIn, listOf, objectOf } from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";
import { notRun } from "../delivery-error.ts";
import { basesOf, hasCredentials, keysOf } from "../openapi/access.ts";
import type { Description } from "../openapi/model.ts";
import { stateByStatus } from "../health/uses.ts";
import { textOf } from "./answer.ts";
import type { ApiClient } from "./client.ts";
import { byStatus } from "./outcome.ts";
import type { ApiAnswer, ApiRequest } from "./exchange.ts";

const UNTESTED: UseOutcome = {
  state: "reachable",
  reason: "answers, but its operations were not contacted, so no key was tested",
};

/** A reason continues a sentence that starts with the API's name. It throws if no answer comes. */
export async function probe(
  client: ApiClient,
  api: ApiConfig,
  compiled: unknown,
  signal: AbortSignal,
): Promise<UseOutcome> {
  const isGraphql = api.kind === "graphql";
  const description = compiled as Description;
  const request = await harmlessRequest(api, compiled);
  const judge = (answer: ApiAnswer): UseOutcome =>
    isGraphql ? judgeGraphql(answer, client) : judgeBase(answer);
  const send = async (isAnonymous: boolean): Promise<UseOutcome> => {
    const answer = await client.send(
      { ...request, isAnonymous, staysPut: true },
      { signal, endsInMs: () => 0 },
    );
    return byStatus(answer, client.keyAdvice) ?? judge(answer);
  };
  const outcome = await send(false);
  if (outcome.state !== "ready") return outcome;
  const needsKey = !isGraphql && description.endpoints.some(({ security }) => security?.[0]?.length);
  if (!mayHaveKey(api) && !needsKey) return outcome;
  // Many servers answer this request to anyone. It has tested the key only if it is refused without one.
  return (await send(true)).state === "refused" ? { ...outcome, hasTestedKey: true } : UNTESTED;
}

/** Sends that request once, to learn only whether the API is down. It gives nothing if it is not. */
export async function probeLife(
  client: ApiClient,
  compiled: unknown,
  signal: AbortSignal,
): Promise<UseOutcome | undefined> {
  const request = await harmlessRequest(client.api, compiled);
  const { status } = await client.send({ ...request, staysPut: true }, { signal, endsInMs: () => 0 });
  const reason = `answered with HTTP ${status}. Check that it is running`;
  const isDown = status === 500 || stateByStatus(status, "") === "unreachable";
  return isDown ? { state: "unreachable", reason, reasonForAll: reason } : undefined;
}

/** A key may also stand in the entry's address. */
function mayHaveKey(api: ApiConfig): boolean {
  const { username, search } = new URL(api.transport.url);
  return hasCredentials(api) || Boolean(username || search);
}

async function harmlessRequest(api: ApiConfig, compiled: unknown): Promise<ApiRequest> {
  return api.kind === "graphql" ? typenameQuery(api) : baseRequest(compiled as Description, api);
}

function typenameQuery({ transport }: ApiConfig): ApiRequest {
  const headers = { accept: "application/json", "content-type": "application/json" };
  const body = JSON.stringify({ query: "{ __typename }" });
  return { method: "POST", url: new URL(transport.url), headers, body, isRead: true };
}

async function baseRequest(description: Description, api: ApiConfig): Promise<ApiRequest> {
  const { endpoints } = description;
  const [first] = endpoints;
  if (!first) throw notRun("has no operation that can be called");
  const url = (await basesOf(description, api))(endpoints.find(({ server }) => !server) ?? first);
  const keys = endpoints.map(keysOf(description, api)).find(({ length }) => length > 0);
  // Servers answer a HEAD by running the GET of that path.
  const isOperation = endpoints.some(({ path }) => /^\/?([?#]|$)/.test(path));
  return { method: isOperation ? "OPTIONS" : "HEAD", url, headers: {}, keys, isRead: true };
}

/** A base address is seldom a page, so a 404 is a fine answer. A 403 may be about the address, and not the key. */
function judgeBase({ status }: ApiAnswer): UseOutcome {
  const isClear = status < 300 || status === 404 || status === 405;
  return isClear ? { state: "ready" } : { ...UNTESTED, reason: `${UNTESTED.reason} (HTTP ${status})` };
}

function judgeGraphql(answer: ApiAnswer, client: ApiClient): UseOutcome {
  const { status } = answer;
  const { data, errors } = objectOf(jsonIn(textOf(answer)));
  if (objectOf(data).__typename) return { state: "ready" };
  if (status === 429) return UNTESTED;
  const location = status >= 300 && status < 400 && answer.headers.get("location");
  if (location)
    return {
      state: "unreachable",
      reason: `redirects to ${clip(client.mask(location), 200)}, where no mutation is sent. If that is the API, put it in its entry`,
    };
  const { message } = objectOf(listOf(errors)[0]);
  const said = typeof message === "string" ? `: ${clip(message, 200)}` : "";
  return said || status === 403
    ? {
        state: "refused",
        reason: `refused a query (HTTP ${status}${said}). ${client.keyAdvice}`,
      }
    : {
        state: "unreachable",
        reason: `does not answer as GraphQL does (HTTP ${status}). Check the address in its entry`,
      };
}
