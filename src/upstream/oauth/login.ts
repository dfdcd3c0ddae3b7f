import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import {
  auth,
  AuthorizationServerMismatchError,
  computeScopeUnion,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import type { Config } from "../../core/config.ts";
import { CodemodeError, messageOf } from "../../core/errors.ts";
import { clip, masker } from "../../core/text.ts";
import { endpointOf, type Remote } from "../http/remote.ts";
import { Upstream } from "../upstream.ts";
import { Attempt } from "./attempt.ts";
import { type Callback, listenForCallback, queryOf } from "./callback.ts";
import { type Grant, type Login, LoginStore } from "./store.ts";
import { configuredClient, issuerFetch } from "./tokens.ts";

const USER_TIMEOUT_MINUTES = 10;
const REASON_CHARS = 400;

/** Shows the user where to log in. Gives the address that they paste back, or "" if they paste none. */
export type Invite = (url: URL, signal: AbortSignal) => Promise<string>;

/** Logs in to a server by OAuth, stores the grant, and gives the number of tools that it then offers. */
export async function login(config: Config, name: string, invite: Invite): Promise<number> {
  const remote = remoteNamed(config, name);
  if (Object.keys(remote.transport.headers).some((header) => header.toLowerCase() === "authorization")) {
    const advice = "Remove the header from its entry to log in instead.";
    throw new CodemodeError("usage", `The server "${name}" has an Authorization header. ${advice}`);
  }
  const store = new LoginStore(remote);
  // A server that wants a login says, in its refusal, where and for what.
  await countTools(remote, config).catch(() => {});
  const before = store.read();

  const state = randomUUID();
  const callback = await listenForCallback(state, remote.transport.oauth?.callbackPort);
  try {
    const grant = await authorize(remote, before, state, callback, invite);
    await store.update(() => ({ grant }));
  } catch (error) {
    throw new CodemodeError(
      "upstream",
      masker(config.secrets)(`The login to "${name}" failed: ${reasonOf(error)}`),
    );
  } finally {
    callback.close();
  }
  return countTools(remote, config);
}

/** Whether there was a login to forget. */
export function logout(config: Config, name: string): Promise<boolean> {
  return new LoginStore(remoteNamed(config, name)).remove();
}

async function authorize(
  remote: Remote,
  { grant, challenge }: Login,
  state: string,
  callback: Callback,
  invite: Invite,
): Promise<Grant> {
  const configured = configuredClient(remote);
  // The entry's client secret stays with the issuer that it was first used with.
  const attempt = new Attempt(callback.url, state, configured && { ...configured, issuer: grant?.issuer });
  const metadataUrl = challenge?.resourceMetadataUrl ?? grant?.discovery.resourceMetadataUrl;
  const options = {
    serverUrl: endpointOf(remote),
    scope: computeScopeUnion(remote.transport.oauth?.scopes?.join(" "), grant?.scope, challenge?.scope),
    resourceMetadataUrl: metadataUrl ? new URL(metadataUrl) : undefined,
    fetchFn: issuerFetch,
  };
  await auth(attempt, options);
  const page = attempt.authorizationUrl;
  if (!page || !/^https?:$/.test(page.protocol)) throw new Error("its login page is not a web address");

  const query = await awaitReturn(page, callback, invite);
  if (query.get("state") !== state) {
    throw new Error("that address is not from this login. Start again, and paste the whole address");
  }
  const iss = query.get("iss") ?? undefined;
  const metadata = attempt.discoveryState()?.authorizationServerMetadata;
  // Checked before an error in the query is believed, too.
  validateAuthorizationResponseIssuer({
    iss,
    expectedIssuer: metadata?.issuer,
    issParameterSupported: metadata?.authorization_response_iss_parameter_supported === true,
  });
  const authorizationCode = query.get("code");
  if (authorizationCode) await auth(attempt, { ...options, authorizationCode, iss });
  if (attempt.grant) return attempt.grant;
  throw new Error(
    `it was refused (${query.get("error_description") ?? query.get("error") ?? "no reason given"})`,
  );
}

/** The query with which the browser came back, whether it reached us or the user pasted it. */
async function awaitReturn(page: URL, callback: Callback, invite: Invite): Promise<URLSearchParams> {
  const done = new AbortController();
  try {
    return await Promise.race([
      callback.visit,
      invite(page, done.signal).then((pasted) => (pasted === "" ? callback.visit : queryOf(pasted))),
      sleep(USER_TIMEOUT_MINUTES * 60_000, undefined, { signal: done.signal }).then(() => {
        throw new Error(`nobody logged in within ${USER_TIMEOUT_MINUTES} minutes`);
      }),
    ]);
  } finally {
    done.abort();
  }
}

async function countTools(remote: Remote, { settings, secrets }: Config): Promise<number> {
  const upstream = new Upstream(remote, {
    settings,
    secrets,
    log() {},
    roots: async () => [],
    onChange() {},
  });
  try {
    return (await upstream.load()).tools.length;
  } finally {
    await upstream.close();
  }
}

function remoteNamed({ servers, problems }: Config, name: string): Remote {
  const server = servers.find((each) => each.name === name);
  if (server && server.transport.type !== "stdio") return { ...server, transport: server.transport };
  if (server) {
    const advice = 'It takes its credentials from the "env" of its entry.';
    throw new CodemodeError("usage", `The server "${name}" is a local program, with no login. ${advice}`);
  }
  const problem = problems.find((each) => each.server === name);
  const remotes = servers.filter(({ transport }) => transport.type !== "stdio").map((each) => each.name);
  const known =
    remotes.length > 0 ? `Those with a URL: ${remotes.join(", ")}.` : "Name its file with --config.";
  throw new CodemodeError("usage", problem?.message ?? `There is no server "${name}". ${known}`);
}

function reasonOf(error: unknown): string {
  if (error instanceof AuthorizationServerMismatchError) {
    return "the server now names another issuer. If you expected that, run `codemode logout` for it first.";
  }
  const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : "";
  const reason = `${clip(messageOf(error), REASON_CHARS).replace(/\.$/, "")}${cause}.`;
  return /client registration/i.test(reason)
    ? `${reason} If the server has OAuth, register a client with it and put that in the entry's "oauth.clientId".`
    : reason;
}
