import { exec } from "node:child_process";
import { dirname } from "node:path";
import { unescape } from "node:querystring";
import type { Challenge, LoginKeeper, Tokens } from "../../core/login.ts";
import { loginAdvice, type Remote } from "../../core/remote.ts";
import { messageOf } from "../../platform/errors.ts";
import { isObject, jsonIn } from "../../platform/json.ts";
import { masker } from "../../platform/mask.ts";
import { clip } from "../../platform/text.ts";
import { LoginStore } from "../../state/logins.ts";
import { notRun } from "../delivery-error.ts";
import { withoutWithheld } from "../environment.ts";
import { noToken } from "../network-fault.ts";
import type { MachineToken } from "./machine.ts";

export interface Authorized<Answer> {
  answer: Answer;
  /** Set where the server refused the credentials. `advice` continues a sentence that starts with its name. */
  refusal?: { advice: string; challenge?: Challenge };
}

/** Shorter header values, such as a region or a version, would garble a message if masked. */
const MIN_SECRET_CHARS = 8;
const HELPER_TIMEOUT_MS = 30_000;
const STDERR_CHARS = 500;

/** Makes one server's requests with its entry's headers, its helper's, or the token of its login. */
export class Credentials {
  readonly #remote: Remote;
  readonly #store: LoginKeeper;
  readonly #env: NodeJS.ProcessEnv;
  #machine: Promise<MachineToken> | undefined;
  #challenge: Challenge | undefined;
  #helperHeaders: Promise<Record<string, string>> | undefined;
  /** What the helper and the login gave last, which the config's own secrets do not cover. */
  #secrets: string[] = [];

  /** `env` is for the entry's `headersHelper`. */
  constructor(remote: Remote, env: NodeJS.ProcessEnv) {
    this.#remote = remote;
    this.#env = env;
    this.#store = remote.account?.logins ?? new LoginStore(remote);
  }

  mask(text: string): string {
    return masker(this.#secrets)(text);
  }

  /** A request that is refused with 401 has not run, so it is made once more with renewed credentials. */
  async authorize<Answer extends Pick<Response, "status" | "headers">>(
    send: (credentials: Headers) => Promise<Answer>,
  ): Promise<Authorized<Answer>> {
    const remote = this.#remote;
    const { oauth, headersHelper } = remote.transport;
    // The SDK's client is large, so it is loaded only when a token must be fetched or was refused.
    if (oauth?.grant) this.#machine ??= import("./machine.ts").then((it) => it.machineToken(remote));
    const machine = await this.#machine;
    let refusedToken: string | undefined;
    for (let isRepeat = false; ; isRepeat = true) {
      if (headersHelper) this.#helperHeaders ??= runHeadersHelper(headersHelper, remote, this.#env);
      const helped = this.#helperHeaders;
      helped?.catch(() => (this.#helperHeaders = undefined));
      const given = (await helped) ?? {};
      const headers = this.#headers(given);
      const hasOwn = headers.has("authorization");
      const token = hasOwn
        ? undefined
        : await (machine?.(refusedToken, this.#challenge) ?? accessToken(remote, this.#store, refusedToken));
      if (token) headers.set("authorization", `Bearer ${token}`);
      const words = [token ?? "", ...Object.values(given)].flatMap((value) => value.split(" "));
      this.#secrets = words.filter((word) => word.length >= MIN_SECRET_CHARS);

      const answer = await send(headers);
      const { status } = answer;
      if (status !== 401 && status !== 403) return { answer };
      const { extractWWWAuthenticateParams } = await import("@modelcontextprotocol/client");
      const { error, scope, resourceMetadataUrl } = extractWWWAuthenticateParams(
        new Response(null, { headers: answer.headers }),
      );
      if (status === 403 && error !== "insufficient_scope") return { answer };

      const challenge = (this.#challenge = { scope, resourceMetadataUrl: resourceMetadataUrl?.href });
      if (!isRepeat && (machine || (status === 401 && (token || headersHelper)))) {
        refusedToken = token;
        if (this.#helperHeaders === helped) this.#helperHeaders = undefined;
        continue;
      }
      const refused = (what: string, step: string): Authorized<Answer> => ({
        answer,
        refusal: { advice: `refused ${what} (HTTP ${status}). ${step}` },
      });
      if (hasOwn && remote.account) return refused("your key", remote.account.advice);
      if (hasOwn) return refused("the Authorization header of its entry", "Renew it");
      if (machine) return refused("its client's token", 'Check the "oauth" of its entry');
      const pinned = oauth?.scopes && scope ? ` (add ${scope} to its "oauth.scopes")` : "";
      const need = status === 401 ? "a login" : `a login with more permissions${pinned}`;
      const advice = `needs ${need}. ${loginAdvice(remote)}`;
      return { answer, refusal: { advice, challenge } };
    }
  }

  /** Keeps what the server asked for, which the next login requests. */
  noteChallenge(challenge: Challenge): Promise<void> {
    return this.#store.update((login) => ({ ...login, challenge }));
  }

  /** Later ones win: the URL's user, the entry, the helper. */
  #headers(fromHelper: Record<string, string>): Headers {
    const { url, headers: fromEntry } = this.#remote.transport;
    const { username, password } = new URL(url);
    const headers = new Headers();
    const user = Buffer.from(unescape(`${username}:${password}`));
    if (username || password) headers.set("authorization", `Basic ${user.toString("base64")}`);
    for (const [name, value] of [fromEntry, fromHelper].flatMap((all) => Object.entries(all))) {
      try {
        headers.set(name, value);
      } catch {
        // The error quotes the value, which may be secret, so it is not kept as the cause.
        throw notRun(`was not asked: its header "${name}" has a character that HTTP forbids`);
      }
    }
    return headers;
  }
}

/** The token of the server's login, refreshed first if it has expired or is the one that was `refused`. */
async function accessToken(
  remote: Remote,
  store: LoginKeeper,
  refused?: string,
): Promise<string | undefined> {
  const needsRefresh = (stored: Tokens | undefined): boolean =>
    stored?.tokens.refresh_token !== undefined &&
    (stored.tokens.access_token === refused || (stored.expiresAt ?? Infinity) <= Date.now());
  try {
    const stored = (await store.read()).grant;
    if (!needsRefresh(stored)) return stored?.tokens.access_token;
    const { refreshed } = await import("./refresh.ts");
    // A refresh token may work only once, so check again under the lock: another process may have used it.
    await store.update(async (login) =>
      login.grant && needsRefresh(login.grant)
        ? { ...login, grant: await refreshed(login.grant, remote) }
        : undefined,
    );
    return (await store.read()).grant?.tokens.access_token;
  } catch (error) {
    throw noToken(`could not use its login: ${messageOf(error)}`, error);
  }
}

/** Runs an entry's `headersHelper`. What it prints is secret, so no error shows it. */
function runHeadersHelper(
  command: string,
  remote: Remote,
  inherited: NodeJS.ProcessEnv,
): Promise<Record<string, string>> {
  const { name, file, transport } = remote;
  const env = {
    ...withoutWithheld(inherited, transport.withheld),
    ...transport.helperEnv,
    // The names under which helpers written for Claude Code expect them.
    CLAUDE_CODE_MCP_SERVER_NAME: name,
    CLAUDE_CODE_MCP_SERVER_URL: transport.url,
  };
  const cwd = transport.helperCwd ?? (file && dirname(file));
  const options = { cwd, env, timeout: HELPER_TIMEOUT_MS, windowsHide: true };
  return new Promise((resolve, reject) => {
    const fail = (what: string): void => reject(noToken(`got no headers: its "headersHelper" ${what}`));
    const helper = exec(command, options, (error, stdout, stderr) => {
      if (error?.killed) return fail(`did not end within ${HELPER_TIMEOUT_MS / 1000} s`);
      if (error)
        return fail(`failed (${error.code ?? error.signal}). ${clip(stderr.trim(), STDERR_CHARS)}`.trim());
      const printed = jsonIn(stdout.trim());
      const isValid = isObject(printed) && Object.values(printed).every((value) => typeof value === "string");
      return isValid
        ? resolve(printed as Record<string, string>)
        : fail("must print a JSON object of strings");
    });
    helper.stdin?.end();
  });
}
