import { unescape } from "node:querystring";
import { extractWWWAuthenticateParams } from "@modelcontextprotocol/client";
import { masker } from "../../core/text.ts";
import { ChannelError } from "../channel.ts";
import { LoginStore } from "../oauth/store.ts";
import { accessToken, loginCommand } from "../oauth/tokens.ts";
import { proxiedFetch } from "./fetch.ts";
import { runHeadersHelper } from "./headers-helper.ts";
import type { Remote } from "./remote.ts";

/** Shorter header values, such as a region or a version, would garble a message if masked. */
const MIN_SECRET_CHARS = 8;

/** Makes one server's requests with its entry's headers, its helper's, or the token of its login. */
export class Credentials {
  readonly #remote: Remote;
  readonly #store: LoginStore;
  #helperHeaders: Promise<Record<string, string>> | undefined;
  /** What the helper and the login gave last, which the config's own secrets do not cover. */
  #secrets: string[] = [];

  constructor(remote: Remote) {
    this.#remote = remote;
    this.#store = new LoginStore(remote);
  }

  mask(text: string): string {
    return masker(this.#secrets)(text);
  }

  /** A request that is refused with 401 has not run, so it is made once more with renewed credentials. */
  async fetch(url: string | URL, init: RequestInit): Promise<Response> {
    let refusedToken: string | undefined;
    for (let isRepeat = false; ; isRepeat = true) {
      const helped = this.#fromHelper();
      const given = await helped;
      const headers = this.#headers(given, init);
      const hasOwn = headers.has("authorization");
      const token = hasOwn ? undefined : await accessToken(this.#remote, this.#store, refusedToken);
      if (token) headers.set("authorization", `Bearer ${token}`);
      const words = [token ?? "", ...Object.values(given)].flatMap((value) => value.split(" "));
      this.#secrets = words.filter((word) => word.length >= MIN_SECRET_CHARS);

      const response = await proxiedFetch(url, { ...init, headers });
      const { status } = response;
      const challenge = extractWWWAuthenticateParams(response);
      if (status !== 401 && !(status === 403 && challenge.error === "insufficient_scope")) return response;
      await response.body?.cancel();

      if (status === 401 && !isRepeat && (token || this.#remote.transport.headersHelper)) {
        refusedToken = token;
        if (this.#helperHeaders === helped) this.#helperHeaders = undefined;
        continue;
      }
      const fault = { status, mayHaveRun: false };
      if (hasOwn) {
        throw new ChannelError(
          `refused the Authorization header of its entry (HTTP ${status}). Renew it`,
          fault,
        );
      }
      // The stream for list changes is optional: its refusal says nothing of what calls need.
      if (init.method !== "GET" || this.#remote.transport.type === "sse")
        await this.#store.noteChallenge(challenge);
      const need = status === 401 ? "a login" : "a login with more permissions";
      throw new ChannelError(`needs ${need}. Run \`${loginCommand(this.#remote)}\` in a terminal`, fault);
    }
  }

  #fromHelper(): Promise<Record<string, string>> {
    const command = this.#remote.transport.headersHelper;
    if (!command) return Promise.resolve({});
    this.#helperHeaders ??= runHeadersHelper(command, this.#remote).catch((error: unknown) => {
      this.#helperHeaders = undefined;
      throw error;
    });
    return this.#helperHeaders;
  }

  /** Later ones win: the URL's user, the entry, the helper, the protocol. */
  #headers(fromHelper: Record<string, string>, init: RequestInit): Headers {
    const { url, headers: fromEntry } = this.#remote.transport;
    const { username, password } = new URL(url);
    const headers = new Headers();
    if (username || password) {
      headers.set(
        "authorization",
        `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString("base64")}`,
      );
    }
    for (const [name, value] of [fromEntry, fromHelper].flatMap((all) => Object.entries(all))) {
      try {
        headers.set(name, value);
      } catch {
        const reason = `was not asked: its header "${name}" has a character that HTTP forbids`;
        throw new ChannelError(reason, { mayHaveRun: false });
      }
    }
    for (const [name, value] of new Headers(init.headers)) headers.set(name, value);
    return headers;
  }
}
