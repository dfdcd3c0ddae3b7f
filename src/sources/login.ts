import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "../core/config.ts";
import { usageError } from "../core/errors.ts";
import type { Remote } from "../core/remote.ts";
import type { ToolSource } from "../core/source.ts";
import { listenForCallback, queryOf } from "./auth/callback.ts";
import { LoginStore } from "../state/logins.ts";
import { beginLogin, completeLogin, LOGIN_MINUTES, loginFailure } from "./auth/flow.ts";
import { knock, openEntry } from "./open-entry.ts";
import { standaloneContext } from "./kind.ts";

/** Shows the user where to log in. Gives the address that they paste back, or "" if they paste none. */
export type Invite = (url: URL, signal: AbortSignal) => Promise<string>;

/** Logs in to a server by OAuth, stores the tokens, and gives the number of tools that it then offers. */
export async function login(config: Config, name: string, invite: Invite): Promise<number> {
  const entry = remoteNamed(config, name);
  if (Object.keys(entry.transport.headers).some((header) => header.toLowerCase() === "authorization")) {
    const advice = "Remove the header from its entry to log in instead.";
    throw usageError(`The server "${name}" has an Authorization header. ${advice}`);
  }
  if (entry.transport.oauth?.grant) return countTools(config, name);
  const remote = await knock(entry, config);
  const store = new LoginStore(remote);
  const before = store.read();

  const state = randomUUID();
  const callback = await listenForCallback(state, remote.transport.oauth);
  const attempt = { redirectUrl: callback.url, state };
  const done = new AbortController();
  try {
    const page = await beginLogin(remote, before, attempt);
    // The browser's query either reaches us, or the user pastes it.
    const query = await Promise.race([
      callback.visit,
      invite(page, done.signal).then((pasted) => (pasted === "" ? callback.visit : queryOf(pasted))),
      sleep(LOGIN_MINUTES * 60_000, undefined, { signal: done.signal }).then(() => {
        throw new Error(`nobody logged in within ${LOGIN_MINUTES} minutes`);
      }),
    ]).finally(() => done.abort());
    const grant = await completeLogin(remote, attempt, query);
    await store.update(() => ({ grant }));
  } catch (error) {
    throw loginFailure(remote, error, attempt, config.secrets);
  } finally {
    callback.close();
  }
  return countTools(config, name);
}

/** Whether there was a login to forget. */
export function logout(config: Config, name: string): Promise<boolean> {
  return new LoginStore(remoteNamed(config, name)).remove();
}

/** Connects to a server or an API of the config, and closes it again. */
export async function withEntry<Result>(
  config: Config,
  name: string,
  use: (source: ToolSource) => Promise<Result>,
): Promise<Result> {
  const entry = [...(config.apis ?? []), ...config.servers].find((each) => each.name === name)!;
  const source = openEntry(entry, standaloneContext(config));
  try {
    return await use(source);
  } finally {
    await source.close();
  }
}

function countTools(config: Config, name: string): Promise<number> {
  return withEntry(config, name, async (source) => (await source.load()).tools.length);
}

function remoteNamed({ servers: own, apis = [], problems }: Config, name: string): Remote {
  const servers = [...own, ...apis];
  if (apis.some((api) => api.name === name && api.transport.url.startsWith("file:")))
    throw usageError(`The API "${name}" needs a "baseUrl" before it can have a login.`);
  const server = servers.find((each) => each.name === name);
  if (server?.credentials)
    throw usageError(`Each caller connects their own account at "${name}", in the console.`);
  if (server && server.transport.type !== "stdio") return { ...server, transport: server.transport };
  if (server) {
    const advice = 'It takes its credentials from the "env" of its entry.';
    throw usageError(`The server "${name}" is a local program, with no login. ${advice}`);
  }
  const problem = problems.find((each) => each.server === name);
  const remotes = servers.filter(({ transport }) => transport.type !== "stdio").map((each) => each.name);
  const known =
    remotes.length > 0 ? `Those with a URL: ${remotes.join(", ")}.` : "Name its file with --config.";
  throw usageError(problem?.message ?? `There is no server "${name}". ${known}`);
}
